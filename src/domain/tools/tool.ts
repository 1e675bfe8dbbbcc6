import * as z from 'zod';
import type { ClockPort } from '../../ports/clock.js';
import type { ToolSpec } from '../../ports/model.js';
import type { TerminalPort } from '../../ports/terminal.js';
import type { Card, Display, ExitStatus, ToolKind, ToolProgress } from '../base/events/cards.js';
import type { NamedEncoding, Passage } from '../base/events/file-change.js';
import type { Answer, InteractionRequest } from '../base/events/interactions.js';
import type { ContentPart } from '../base/events/messages.js';
import type { Recorder } from '../base/events/recorder.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import type { JsonObject } from '../base/text/json.js';
import type { Redactor } from '../base/text/redactor.js';
import type { Access, FileRules } from '../permissions/access.js';
import type { Workspace } from '../workspace/workspace.js';
import type { ExcerptSize, KeptOutputs } from './kept-output.js';

/** What one call of a tool can use. */
export interface ToolContext {
  readonly sessionId: string;
  readonly callId: string;
  /** The subagent that makes the call, if any. */
  readonly agentId?: string;
  /** The client whose work this is. */
  readonly clientId?: string;
  /** The budgets of that work. */
  readonly budgetIds?: string[];
  readonly workspace: Workspace;
  readonly signal: AbortSignal;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly recorder: Recorder;
  /** What every result passes through before it is stored or shown. */
  readonly redactor: Redactor;
  readonly outputs: KeptOutputs;
  /** The encodings that were named for files in this session, by real path. */
  readonly encodings: ReadonlyMap<string, string>;
  /** Which files a tool that lists or searches must leave out. */
  readonly fileRules: FileRules;

  /** Takes what is only found while running, such as a redirect, along the route of a call. */
  perform<Result>(action: Action<Result>): Promise<Result>;

  /** The lines of files that the model knew when it made the call. */
  passages(): readonly Passage[];

  /** Throws if text that is to be written or run holds more masks than what it replaces. */
  checkUnmasked(text: string, replaced?: string): void;

  /** Says that a cancelled job, which is about to return, may change files until then. */
  lingers(until: Promise<unknown>): void;

  /** Updates the call's card. Ignored once the call has ended. */
  progress(progress: ToolProgress): void;

  /**
   * Puts something to the user on the call's card. Rejects if the call is cancelled or ends. With
   * a `signal`, only that withdraws the question, so work that outlives the call can ask too.
   */
  ask(request: InteractionRequest, signal?: AbortSignal): Promise<Answer>;
}

export interface ToolResult {
  /** For the model. */
  readonly content: string | readonly ContentPart[];
  /** For the user. By default, the text of `content`. */
  readonly display?: readonly Display[];
  /** Longer text is cut to this, and kept in a file. By default `toolResultCharacters`. */
  readonly excerpt?: ExcerptSize;
  readonly failed?: boolean;
  readonly exit?: ExitStatus;
  readonly seen?: Passage;
  readonly named?: NamedEncoding;
  /** The file that an edit has changed. */
  readonly written?: string;
}

export type CallDescription = Pick<Card, 'title' | 'command'> & Partial<Pick<Card, 'locations'>>;

/** Where a command runs in `auto`. */
export interface CommandPlace extends Pick<TerminalPort, 'start'> {
  readonly isConfined: boolean;
  /** How long the command has waited for the user's answers so far. */
  readonly waitedMs: number;
}

/** Work that only waits for permission. */
export interface Prepared<Result = ToolResult> {
  /** What the user is shown, if asked. By default, the command or the address. */
  preview?(access: Access): readonly Display[];

  run(place?: CommandPlace): Promise<Result>;
}

interface Unprepared<Result> {
  /** Looks, as an edit does for its diff, and changes nothing. No rule refuses it outright. */
  prepare(): Promise<Prepared<Result>>;
}

/** What a tool will touch, and its job. The tool runner arranges all that lies between. */
export type Action<Result = ToolResult> = (Prepared<Result> | Unprepared<Result>) & {
  readonly accesses: readonly Access[];
  /** An edit does, since the text that it replaces may hold a mask too. */
  readonly checksMasksItself?: boolean;
  /** It only finds out what is meant, and then performs that. */
  readonly handsOn?: boolean;
};

/** A call whose arguments are known to fit. */
export interface ToolCall {
  readonly description: CallDescription;

  /** Touches nothing yet. What it or the action throws goes back to the model as a failed result. */
  action(context: ToolContext): Action;
}

export interface Tool {
  readonly name: string;
  /** The tool without which it is of no use. */
  readonly serves?: string;
  readonly kind: ToolKind;
  /** Whether neighbouring calls may run side by side. */
  readonly parallel: boolean;
  /** Another program checks its calls, and an object in its schema that lists nothing takes anything. */
  readonly isForeign?: boolean;

  spec(): ToolSpec;

  /** A tool that cannot work in a workspace is not offered there. */
  worksIn(workspace: Workspace): boolean;

  /** Takes what `fitArguments` gave. Throws `invalid_input` if that still does not fit. */
  call(input: JsonObject, workspace: Workspace): ToolCall;
}

interface ToolDescription<Input> {
  readonly name: string;
  readonly description: string;
  readonly kind: ToolKind;
  readonly parallel?: boolean;
  readonly input: z.ZodType<Input>;
  /** What the model is told of `input`, if that cannot describe itself. */
  readonly parameters?: ToolSpec['parameters'];

  readonly serves?: string;
  worksIn?(workspace: Workspace): boolean;
  describe(input: Input, workspace: Workspace): CallDescription;
}

/** A tool that touches nothing, and need not show as running, gives only `run`. */
type ToolDefinition<Input> = ToolDescription<Input> &
  (
    | { action(input: Input, context: ToolContext): Action }
    | { run(input: Input, context: ToolContext): Promise<ToolResult> }
  );

/** Every request carries these schemas, so what tells a model nothing is left out. */
function describeInput(input: z.ZodType): ToolSpec['parameters'] {
  const schema = z.toJSONSchema(input, {
    io: 'input',
    override: ({ jsonSchema }) => {
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
      if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
    },
  });

  return Object.fromEntries(Object.entries(schema).filter(([key]) => key !== '$schema'));
}

/** Tools are made for each session or turn, but their schemas are constants. */
const describedInputs = new WeakMap<z.ZodType, ToolSpec['parameters']>();

function parametersOf(input: z.ZodType): ToolSpec['parameters'] {
  const parameters = describedInputs.get(input) ?? describeInput(input);
  describedInputs.set(input, parameters);

  return parameters;
}

const MOST_PROBLEMS = 8;

function describeProblem({ path, message }: z.core.$ZodIssue, input: JsonObject): string {
  const sent = path.reduce<unknown>((value, key) => Reflect.get(Object(value), key), input);
  const what = sent === undefined ? 'missing' : `sent ${oneLine(JSON.stringify(sent), 100)}`;

  return `- ${path.join('.') || 'arguments'} (${what}): ${message}`;
}

function misfit(name: string, input: JsonObject, { issues }: z.ZodError): Failure {
  const problems = issues.slice(0, MOST_PROBLEMS).map((issue) => describeProblem(issue, input));

  return new Failure(
    'invalid_input',
    `Nothing was run: the arguments do not fit ${name}. Mend them and call it again.\n${problems.join('\n')}`,
  );
}

export function defineTool<Input>(definition: ToolDefinition<Input>): Tool {
  const { name, description, kind } = definition;

  const spec = (): ToolSpec => ({
    name,
    description,
    parameters: definition.parameters ?? parametersOf(definition.input),
  });

  return {
    name,
    kind,
    parallel: definition.parallel ?? false,
    spec,
    serves: definition.serves,
    worksIn: (workspace) => definition.worksIn?.(workspace) ?? true,

    call(input, workspace) {
      const parsed = definition.input.safeParse(input);
      if (!parsed.success) throw misfit(name, input, parsed.error);

      return {
        description: definition.describe(parsed.data, workspace),
        action: (context) =>
          'action' in definition
            ? definition.action(parsed.data, context)
            : { accesses: [], run: () => definition.run(parsed.data, context) },
      };
    },
  };
}
