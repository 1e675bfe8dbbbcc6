import type { ModelPort, ToolSpec } from '../../../ports/model.js';
import type { History } from '../../agent/history.js';
import type { Answer, InteractionRequest } from '../../base/events/interactions.js';
import type { ContentPart, PromptPart } from '../../base/events/messages.js';
import type { Recorder } from '../../base/events/recorder.js';
import type { Spending } from '../../base/events/saved-state.js';
import type { CommandInfo, Settings } from '../../base/events/values.js';
import type { Redactor } from '../../base/text/redactor.js';
import type { Purse } from '../../model/budgets.js';
import type { Conversation } from '../../model/context/conversation.js';
import { buildRequest, type BuiltRequest } from '../../model/context/request.js';
import type { Workspace } from '../../workspace/workspace.js';

/** What a slash command can see and use. Anything more is given to its factory. */
export interface CommandContext {
  readonly sessionId: string;
  readonly inputId: string;
  /** The client whose user entered the command. */
  readonly clientId: string;
  /** The files and images that came with the command. */
  readonly attachments: readonly PromptPart[];
  readonly title: string | undefined;
  readonly settings: Settings;
  readonly spending: Spending;
  readonly history: History;
  readonly conversation: Conversation;
  readonly workspace: Workspace;
  readonly model: ModelPort;
  /** Both are absent unless the command came with a budget. */
  readonly budgetIds?: string[];
  readonly purse?: Purse;
  /** What a turn would offer the model now. */
  readonly tools: () => readonly ToolSpec[];
  readonly recorder: Recorder;
  readonly redactor: Redactor;
  readonly signal: AbortSignal;
  /** Puts something to the sender, on a card with this title. */
  readonly ask: (title: string, request: InteractionRequest) => Promise<Answer>;
  /** Why the sender may not write this file, after asking if need be. An editor's user may. */
  readonly refusalToWrite: (path: string) => Promise<string | undefined>;
}

/** A command that Berth carries out itself. */
export interface ActionCommand extends CommandInfo {
  /** An exclusive command runs as a turn, and is refused during one. Others run beside it. */
  readonly exclusive?: boolean;
  /** It also runs when nothing can be stored, as a way to save what is still in memory. */
  readonly rescues?: boolean;
  /** It handles the text of files or of the conversation, so it waits until all secrets are known. */
  readonly masks?: boolean;

  /** Resolves to Markdown for the user, or to nothing if it has already shown its answer. */
  run(args: string, context: CommandContext): Promise<string | undefined> | string | undefined;
}

export type Expansion = string | readonly ContentPart[];

/** A command that stands for a prompt to the model. */
export interface PromptCommand extends CommandInfo {
  expand(args: string, context: CommandContext): Promise<Expansion> | Expansion;
}

export type Command = ActionCommand | PromptCommand;

/** The next request as a command sees it, with the model's real window. A question gets no tools. */
export async function buildSideRequest(
  context: CommandContext,
  question?: readonly ContentPart[],
): Promise<BuiltRequest> {
  const { sessionId, conversation, model, settings, signal } = context;
  const info = await model.inspect(settings.model, signal);
  const tools = question ? [] : context.tools();

  return buildRequest({ cacheKey: sessionId, conversation, info, settings, tools, question });
}
