import type { Admission, Submission } from '../../ports/runtime.js';
import type { Client } from '../agent/client.js';
import type { Journal } from '../agent/journal.js';
import type { Mailroom } from '../agent/mailroom.js';
import type { SessionState } from '../agent/session-state.js';
import { titleFrom } from '../agent/title.js';
import { abortable } from '../base/async.js';
import type { InboxEntry, PromptPart } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { isFailure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { Redactor } from '../base/text/redactor.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import type { CommandRegistry } from './commands/command-registry.js';
import type { CommandContext, PromptCommand } from './commands/command.js';
import { screenAttachments } from './denied-attachments.js';
import type { OpenInputs } from './open-inputs.js';
import type { TurnSlot } from './turn-slot.js';
import type { UserCommands } from './user-commands.js';

export interface IntakeDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly inputs: OpenInputs;
  readonly mailroom: Mailroom;
  readonly slot: TurnSlot;
  readonly registry: CommandRegistry;
  readonly commands: UserCommands;
  readonly gate: PermissionGate;
  readonly limits: Limits;
  readonly redactor: Redactor;
}

/** `![` opens a Markdown image, which is no shell command. */
const SHELL_COMMAND = /^\s*!(?!\[\S)\s*(?=\S)/;

/** How a sentence goes on after a mention: `@a.css !important is ignored`, `@a.css! Look.` */
const MID_SENTENCE = /^!?[ \t]/;

/** The text that a command would be in. Some editors put their context before it. */
function openingOf(parts: readonly PromptPart[]): string {
  const first = parts.find((part) => part.type === 'text');

  return first && (first === parts[0] || !MID_SENTENCE.test(first.text)) ? first.text : '';
}

/** A command that is stopped while it expands is kept as it was typed. */
async function expand(
  command: PromptCommand,
  args: string,
  context: CommandContext,
): Promise<string | undefined> {
  try {
    return await command.expand(args, context);
  } catch (error) {
    if (context.signal.aborted && isFailure(error, 'cancelled')) return undefined;

    throw error;
  }
}

/** Sorts what a user submits: a shell command, a slash command, or a prompt for the inbox. */
export class Intake {
  constructor(private readonly dependencies: IntakeDependencies) {}

  async admit(submission: Submission, sender: Client, signal: AbortSignal): Promise<Admission> {
    const { journal, slot, registry, commands, gate } = this.dependencies;
    const { inputId, needsPermission = false } = submission;

    const { parts, notices } = submission.parts.some((part) => 'uri' in part)
      ? await abortable(screenAttachments(submission.parts, sender.workspace, gate), signal)
      : { parts: submission.parts, notices: [] };

    const entered = { inputId, parts, sender, needsPermission };
    const text = submission.literal ? '' : openingOf(parts);

    if (submission.onlyIfRunning && !slot.occupant?.takesInput) return 'not_running';

    for (const notice of notices) journal.emit({ type: 'notice', notice });

    if (SHELL_COMMAND.test(text)) {
      return this.command(() => commands.startShell(entered, text.replace(SHELL_COMMAND, '')));
    }

    if (registry.mayNameUserCommand(text) && (await registry.refresh())) {
      journal.emit({ type: 'commands_changed', commands: registry.list() });
    }

    const { command, args = '' } = registry.find(text) ?? {};

    if (command && 'run' in command) {
      return this.command(() => commands.startAction(entered, command, args));
    }

    const expansion =
      command && (await expand(command, args, commands.contextFor(entered, signal)));

    return this.queue({ id: inputId, source: 'user', parts: [...parts], expansion }, sender);
  }

  /** One that runs beside a turn starts none. */
  private async command(start: () => Promise<void>): Promise<Admission> {
    const isBesideTurn = this.dependencies.slot.occupant?.isOpen;

    await start();

    return isBesideTurn ? 'injected' : 'started';
  }

  private async queue(entry: InboxEntry, sender: Client): Promise<Admission> {
    const { state, inputs, mailroom, slot, redactor, limits } = this.dependencies;
    const running = slot.occupant;
    const isAwaited = state.main.inbox.entryIds.some(
      (id) => inputs.senderOf(id) && !running?.inputIds.has(id),
    );
    const drainsInbox = !running?.isOpen && !isAwaited;

    const along: SessionEvent[] =
      state.title === undefined
        ? [{ type: 'title_changed', title: titleFrom(redactor.data(entry.parts), limits) }]
        : [];

    inputs.open(entry.id, sender);

    try {
      await mailroom.post(entry, { to: state.main, clientId: sender.clientId, along, drainsInbox });
    } catch (error) {
      inputs.forget(entry.id);
      throw error;
    }

    return running?.takesInput || running?.inputIds.has(entry.id) ? 'injected' : 'started';
  }
}
