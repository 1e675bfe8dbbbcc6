import type { ToolKind } from '../../domain/base/events/cards.js';
import type { ContentPart } from '../../domain/base/events/messages.js';
import type { Mode } from '../../domain/base/events/values.js';
import type { Access } from '../../domain/permissions/access.js';

export interface InputIssue {
  readonly message: string;
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined;
}

export type InputCheck<Input> =
  | { readonly value: Input; readonly issues?: undefined }
  | { readonly issues: readonly InputIssue[] };

/** A Standard Schema that also yields JSON Schema, as those of zod 4.2 and later do. */
export interface InputSchema<Input = unknown> {
  readonly '~standard': {
    /** A tool's must not be asynchronous. */
    readonly validate: (value: unknown) => InputCheck<Input> | Promise<InputCheck<Input>>;
    readonly jsonSchema: {
      readonly input: (options: { readonly target: 'draft-2020-12' }) => Record<string, unknown>;
    };
  };
}

export interface ToolContext {
  readonly sessionId: string;
  readonly cwd: string;
  /** Aborts when the turn is cancelled. */
  readonly signal: AbortSignal;

  /** Adds to the live output of the call. */
  readonly print: (text: string) => void;

  /** Reads through the session's files and permissions. Undefined if there is no such file. */
  readonly readFile: (path: string) => Promise<string | undefined>;

  /** Writes as `write_file` does: with permission, and so that `/undo` can take it back. */
  readonly writeFile: (path: string, text: string) => Promise<void>;
}

export type BuiltInToolName =
  | 'read_file'
  | 'write_file'
  | 'edit_file'
  | 'search'
  | 'find_files'
  | 'run_command'
  | 'command_output'
  | 'stop_command'
  | 'fetch_url'
  | 'use_skill'
  | 'update_plan'
  | 'exit_plan_mode'
  | 'ask_user'
  | 'delegate'
  | 'send_message';

export type ToolOutput = string | readonly ContentPart[];

export interface Tool<Input = unknown> {
  /** Up to 64 letters, digits, `_` and `-`. */
  readonly name: string;
  /** Tells the model what it does and when to use it. */
  readonly description: string;
  readonly input: InputSchema<Input>;
  /** Chooses the icon in an editor. */
  readonly kind?: ToolKind;
  /** Whether neighbouring calls may run side by side. */
  readonly parallel?: boolean;

  /** The call in a few words, for the user. By default, the tool's name. */
  title?(input: Input): string;

  /**
   * What the call will do, which must be allowed before `run` starts. Paths may be relative. By
   * default it is `external`: the user is asked, and plan mode refuses.
   */
  access?(input: Input): Access | readonly Access[];

  /** What it returns goes to the model. So does the message of what it throws, as a failure. */
  run(input: Input, context: ToolContext): ToolOutput | Promise<ToolOutput>;
}

export interface CommandContext {
  readonly sessionId: string;
  readonly cwd: string;
  readonly signal: AbortSignal;
}

export type CommandBody = (args: string, context: CommandContext) => string | Promise<string>;

/** A slash command. `run` answers the user in Markdown; `expand` makes a prompt for the model. */
export type Command = {
  /** Without the slash. */
  readonly name: string;
  readonly description: string;
  /** What to type after the name. */
  readonly hint?: string;
} & ({ readonly run: CommandBody } | { readonly expand: CommandBody });

export type Verdict = 'allow' | 'deny' | 'ask' | undefined;

/** Judges each access that no deny rule or plan mode refuses. Undefined leaves it to the mode. */
export type PermissionPolicy = (request: {
  readonly sessionId: string;
  readonly tool: string;
  readonly access: Access;
  readonly mode: Mode;
}) => Verdict | Promise<Verdict>;
