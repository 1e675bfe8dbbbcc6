// What an embedder works with. Everything here is a promise; docs/api-report.txt records it.
import type { Readable, Writable } from 'node:stream';
import type { FieldValue, PermissionOption } from '../../domain/base/events/interactions.js';
import type { ContentPart } from '../../domain/base/events/messages.js';
import type { CustomPrompt, Json, Mode } from '../../domain/base/events/values.js';
import type { Limits } from '../../domain/base/limits.js';
import type { Environment, McpServer } from '../../ports/configuration.js';
import type { SessionPage, SessionQuery } from '../../ports/session-store.js';
import type {
  BerthEvent,
  HistoryEvent,
  OutputResult,
  PermissionRequest,
  Question,
  TurnResult,
} from './events.js';
import type {
  BuiltInToolName,
  Command,
  InputSchema,
  PermissionPolicy,
  Tool,
} from './extensions.js';
import type { Ports } from './ports.js';

export interface BerthOptions {
  /** `provider/model` for new sessions. By default the first of `ports.model`, or the user's. */
  readonly model?: string;
  /** Read in place of `process.env`, for keys, `BERTH_HOME` and the environment of commands. */
  readonly environment?: Environment;
  /** Each replaces the adapter that would use this machine. */
  readonly ports?: Ports;
  /** Offered beside Berth's own, and in place of any of the same name. */
  readonly tools?: readonly Tool[];
  readonly commands?: readonly Command[];
  readonly policy?: PermissionPolicy;
  /** Rules of the form `tool` or `tool(pattern)`, added to the configured ones. */
  readonly permissions?: {
    readonly allow?: readonly string[];
    readonly ask?: readonly string[];
    readonly deny?: readonly string[];
  };
  readonly limits?: Partial<Limits>;
}

/** `true` allows once and `false` rejects once. A string is the id of one of the options. */
export type PermissionAnswer = boolean | PermissionOption['id'];

/** A value for each field by its key, or undefined to decline. */
export type QuestionAnswer = Readonly<Record<string, FieldValue>> | undefined;

export interface OpenOptions {
  /** The folder to work in. */
  readonly cwd: string;
  /** A stored session to go on with. Without it, the session is new. */
  readonly sessionId?: string;
  /** Begins the new session with another's history: all of it, or what came before a cursor. */
  readonly fork?: { readonly sessionId: string; readonly cursorId?: string };
  readonly mode?: Mode;
  readonly model?: string;
  /** A string is appended to Berth's own system prompt. */
  readonly systemPrompt?: string | CustomPrompt;
  /** Further folders that count as inside the project. */
  readonly additionalDirectories?: readonly string[];
  readonly mcpServers?: readonly McpServer[];
  /** The only ones of Berth's own tools that this session and its subagents have. By default, all. */
  readonly builtInTools?: readonly BuiltInToolName[];
  /** For this session alone, beside the instance's, and in place of any of the same name. */
  readonly tools?: readonly Tool[];
  /** Reads none of the project's rules, instructions, skills, commands, subagents, hooks and servers. */
  readonly ignoreProject?: boolean;
  /** Replace the instance's ports for this session alone. */
  readonly ports?: Ports;
  /** Calls off the opening. It has no effect on the open session. */
  readonly signal?: AbortSignal;

  /** Without it, or if it throws, the request is refused. `signal` aborts when it is withdrawn. */
  readonly onPermission?: (
    request: PermissionRequest,
    signal: AbortSignal,
  ) => PermissionAnswer | Promise<PermissionAnswer>;

  /** Without it, or if it throws, the question goes unanswered. */
  readonly onQuestion?: (
    question: Question,
    signal: AbortSignal,
  ) => QuestionAnswer | Promise<QuestionAnswer>;

  /** Gets every event but `done`, also those of work that goes on between prompts. */
  readonly onEvent?: (event: BerthEvent) => void;
}

/**
 * A prompt at work. Await it for the result, or loop over it for the events. A loop that falls
 * behind slows the turn, and leaving the loop cancels it. A failed turn throws a `Failure`.
 */
export interface Turn<Result extends TurnResult = TurnResult>
  extends Promise<Result>, AsyncIterable<BerthEvent> {}

/** No model request is made for a prompt once its work has used either amount. */
export interface Budget {
  /** Input, output and cached tokens, of all requests together. */
  readonly tokens?: number;
  /** US dollars. The model must have known prices. */
  readonly usd?: number;
}

/** A JSON Schema, as its plain data. */
export type JsonSchema = Readonly<Record<string, unknown>>;

export interface PromptOptions {
  /** Ends the turn with the stop reason `cancelled`. */
  readonly signal?: AbortSignal;
  /** It is a prompt, whatever it starts with. */
  readonly literal?: boolean;
  /** A turn that needs more fails as `budget_spent`. */
  readonly budget?: Budget;
  /** The turn ends with a value that fits this schema, or fails. */
  readonly output?: InputSchema | JsonSchema;
}

export type SettingName =
  | 'mode'
  | 'model'
  | 'reasoning_effort'
  | 'service_tier'
  | 'response_verbosity'
  | 'communication_style';

/** The place before one of the user's prompts. */
export interface Cursor {
  /** It stays good for as long as the prompt is part of the session's history. */
  readonly id: string;
  /** As it was typed, with its attachments named. */
  readonly prompt: string;
}

export interface Session {
  readonly id: string;
  readonly cwd: string;

  /** Sends a prompt whose result has a value of this zod schema, or other Standard Schema. */
  prompt<Output>(
    prompt: string | readonly ContentPart[],
    options: PromptOptions & { readonly output: InputSchema<Output> },
  ): Turn<OutputResult<Output>>;

  /** Sends a prompt whose result has a value that fits this JSON Schema. */
  prompt(
    prompt: string | readonly ContentPart[],
    options: PromptOptions & { readonly output: JsonSchema },
  ): Turn<OutputResult<Json>>;

  /** Sends a prompt, a `/command` or a `!command`. During a turn, it steers that turn. */
  prompt(prompt: string | readonly ContentPart[], options?: PromptOptions): Turn;

  /** One for each prompt that has not been rewound. The latest is first, as `/rewind N` counts. */
  cursors(): Promise<Cursor[]>;

  /** Only the mode can change during a turn. */
  set(name: SettingName, value: string): Promise<void>;

  /** Stops its work and frees all that it holds. The session stays stored. */
  close(): Promise<void>;
}

export interface ServeOptions {
  /** What the editor sends. */
  readonly input: Readable | ReadableStream<Uint8Array>;
  readonly output: Writable | WritableStream<Uint8Array>;
  /** Replace the instance's ports for this editor's sessions. */
  readonly ports?: Ports;
  /** The highest version of ACP to agree to. Only version 1 has the editor's files and terminals. */
  readonly protocol?: 1 | 2;
  /** Ends the connection. */
  readonly signal?: AbortSignal;
}

export interface Berth {
  open(options: OpenOptions): Promise<Session>;

  /** Serves ACP to one editor. Resolves when the connection has ended and its sessions are freed. */
  serve(options: ServeOptions): Promise<void>;

  /** One page of the stored sessions, newest first. */
  list(query?: SessionQuery & { readonly ports?: Ports }): Promise<SessionPage>;

  /**
   * A stored session's events, oldest first, without what was rewound. It opens and locks nothing,
   * so another process may hold the session. The store is chosen as for `delete`.
   */
  history(sessionId: string, options?: { readonly ports?: Ports }): AsyncIterable<HistoryEvent>;

  /**
   * Ends the session if it is open, and removes it from `ports.store`, or else from the store that
   * this instance opened it in. Succeeds if there is none.
   */
  delete(sessionId: string, options?: { readonly ports?: Ports }): Promise<void>;

  /** Ends every session and connection. Nothing can be opened afterwards. */
  close(): Promise<void>;
}
