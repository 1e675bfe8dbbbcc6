import type { BackgroundItem } from '../domain/base/events/cards.js';
import type { Answer } from '../domain/base/events/interactions.js';
import type { ContentPart, InputKey, PromptPart } from '../domain/base/events/messages.js';
import type { SeqRange, Spending } from '../domain/base/events/saved-state.js';
import type { SessionEvent, StoredEvent } from '../domain/base/events/session-event.js';
import type {
  Budget,
  CommandInfo,
  CustomPrompt,
  Json,
  Mode,
  SettingOption,
} from '../domain/base/events/values.js';
import type { Limits } from '../domain/base/limits.js';
import type { Environment, McpServer } from './configuration.js';
import type { FileSystemPort } from './file-system.js';
import type { SessionPage, SessionQuery } from './session-store.js';
import type { TerminalPort } from './terminal.js';

/** What an editor does for one session. Whatever it leaves out is done on the local machine. */
export interface EditorServices {
  readonly files?: {
    readonly port: FileSystemPort;
    readonly reads: boolean;
    readonly writes: boolean;
  };
  readonly terminal?: TerminalPort;
  /** These are on another machine, so a folder of the same name on this one is not the project. */
  readonly isElsewhere?: boolean;
}

/** One connection to the runtime. It holds each session at most once. */
export interface RuntimeClient {
  readonly id: string;
  readonly environment: Environment;

  services(sessionId: string): EditorServices;
}

export type OpenTarget =
  | { readonly kind: 'new' }
  | { readonly kind: 'existing'; readonly sessionId: string }
  /** With a cursor, the fork has the history before that cursor's prompt. */
  | { readonly kind: 'fork'; readonly sessionId: string; readonly cursorId?: string };

export interface OptionChoice {
  readonly optionId: string;
  readonly value: string;
}

export interface OpenRequest {
  readonly target: OpenTarget;
  readonly cwd: string;
  readonly additionalDirectories: readonly string[];
  readonly mcpServers: readonly McpServer[];
  readonly customPrompt?: CustomPrompt;
  /** Allow rules for this client's work alone. They are never stored. */
  readonly allow?: readonly string[];
  /** Not offered for this client's work: they need an answer that it cannot give. */
  readonly unanswerableTools?: readonly string[];
  /** For a stored session, unless it is live. `careful` is its own, if a new one's is no stricter. */
  readonly resumeMode?: Mode | 'careful';
  /**
   * Applied in order, after all else, and stored before the session opens. One that its option does
   * not take is passed over. Naming an option twice is `invalid_input`.
   */
  readonly options?: readonly OptionChoice[];
}

export interface OptionsRequest extends Pick<OpenRequest, 'cwd' | 'additionalDirectories'> {
  /** Absent for a new session. */
  readonly sessionId?: string;
}

/** A session as it stood when the handle was made. */
export interface OpenedSession {
  readonly sessionId: string;
  readonly cwd: string;
  readonly title?: string;
  readonly options: readonly SettingOption[];
  readonly commands: readonly CommandInfo[];
  readonly limits: Limits;
  /** The last stored event. The subscription carries everything after it. */
  readonly watermark: number;
  /** The records after this one say all about what was under way at the watermark. */
  readonly recentAfter: number;
  /** The records that are no part of the active history. */
  readonly skipped: readonly SeqRange[];
  readonly spending: Spending;
  readonly background?: readonly BackgroundItem[];
  /** The turn that was running at the watermark. Its open cards are not interrupted. */
  readonly runningTurnId?: string;
  /** The slash commands and `!commands` that were running then, beside that turn or without one. */
  readonly runningCommandIds?: readonly string[];
  /** The calls that had begun by then, which no record says. */
  readonly runningCallIds?: readonly string[];
  /** This client's submissions, from an earlier handle, that still await their settlement. */
  readonly openInputIds?: readonly string[];
}

/** What an input's work may spend, and what it must end with. */
export interface Terms {
  readonly budget?: Budget;
  /** A JSON Schema. An outcome of `end_turn` then has an `output` that fits it. */
  readonly outputSchema?: Json;
}

/** Lists what is wrong with a value. */
export type OutputCheck = (value: Json) => readonly string[] | Promise<readonly string[]>;

export interface Submission extends Terms {
  /** Chosen by the caller. It is the `entry.id` or `inputId` of the events that follow. */
  readonly inputId: string;
  /** A prompt; or, going by its first text, a `!command` or a slash command. */
  readonly parts: readonly PromptPart[];
  /** Store nothing unless a running turn will take it. */
  readonly onlyIfRunning?: boolean;
  /** Its sender is answered once it is stored. A later stop holds it, but does not discard it. */
  readonly isSteering?: boolean;
  /** It is a prompt, whatever it starts with. */
  readonly literal?: boolean;
  /** It comes from a program, so a `!command` or `/export` is judged as a call of the model's. */
  readonly needsPermission?: boolean;
  /** Stored with the input. A later submission with this key stores and runs nothing. */
  readonly key?: InputKey;
  /** Judges the value in place of `outputSchema`. It does not reach another process. */
  readonly checkOutput?: OutputCheck;
}

/** The submission's key is that of an earlier input. */
export interface Repeat {
  readonly originalId: string;
}

export type Admission = 'started' | 'injected' | 'not_running' | Repeat;

export interface StopRequest {
  /** Stopped only if it is still the running turn. */
  readonly turnId?: string;
  /** Submissions to stop, wherever they have got to. Each is settled as cancelled. */
  readonly inputIds: readonly string[];
}

/** The turn, or the lack of one, that a caller knew of when it decided to close. */
export interface SeenTurn {
  readonly turnId?: string;
}

/** One client's hold on a resident session. Once it has ended, calls reject as `session_ended`. */
export interface SessionHandle {
  readonly opened: OpenedSession;

  /** The running turn, known without waiting for the subscription. */
  runningTurnId(): string | undefined;

  /**
   * Pulls the next events, at least one, in order. Undefined once the handle has been closed,
   * detached or replaced; rejects if it was lost. The session's work waits for a slow caller.
   */
  next(): Promise<readonly SessionEvent[] | undefined>;

  /**
   * The stored events with `after < seq <= upTo`, in pages, those that were rewound included. What
   * only the model or an undo needs may be left empty.
   */
  transcript(after: number, upTo: number): AsyncIterable<readonly StoredEvent[]>;

  /** The client knows the session now, so automatic turns and pending interactions may go on. */
  ready(): void;

  /** While the client is out of reach, its interactions go to another too. The first answer counts. */
  setAway(isAway: boolean): void;

  /** Stages a linked file's content for the next submission. Resolves to its artifact id. */
  upload(content: ContentPart, signal: AbortSignal): Promise<string>;

  /**
   * Resolves once the input is stored. If it is `started` or `injected`, exactly one `input_settled`
   * follows, or the subscription ends. Submissions and stops take effect in the order made.
   */
  submit(submission: Submission): Promise<Admission>;

  /** Also drops staged artifacts, calls off retries and holds the inbox until the user speaks. */
  stop(request: StopRequest): Promise<void>;

  stopSubagent(agentId: string): Promise<void>;

  /**
   * Stops one call, or the background work that it started, while the turn goes on. Resolves once
   * that is under way. Rejects as `invalid_input` if there is no such work.
   */
  cancelCall(callId: string): Promise<void>;

  /** A late or repeated answer is ignored. */
  answer(interactionId: string, answer: Answer): Promise<void>;

  /** Stores the value of one of `options`, then resolves to all of them. */
  configure(optionId: string, value: string): Promise<readonly SettingOption[]>;

  /** Stops the running turn, or only the one seen; discards this client's pending input; lets go. */
  close(seen?: SeenTurn): Promise<void>;

  /** Lets go as a lost connection does, keeping the inbox. */
  detach(): Promise<void>;
}

/** The seam between editors and sessions. Operations on one id run in the order made. */
export interface RuntimePort {
  /** Opening a session that the client already holds replaces its handle. */
  open(request: OpenRequest, client: RuntimeClient, signal: AbortSignal): Promise<SessionHandle>;

  /** The options that opening would give. Nothing is opened, locked or stored. */
  options(request: OptionsRequest, client: RuntimeClient): Promise<readonly SettingOption[]>;

  list(query: SessionQuery): Promise<SessionPage>;

  /** Works on stored sessions too. Resolves to the title as stored. */
  setTitle(sessionId: string, title: string): Promise<string>;

  /** Ends the session for all its clients and removes it. Succeeds if there is none. */
  delete(sessionId: string): Promise<void>;
}
