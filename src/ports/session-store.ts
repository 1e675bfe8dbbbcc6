import type { StoredEvent } from '../domain/base/events/session-event.js';

export interface SessionSummary {
  readonly sessionId: string;
  readonly cwd: string;
  readonly title?: string;
  /** Milliseconds since 1970. */
  readonly updatedAt: number;
}

export interface SessionQuery {
  readonly cwd?: string;
  readonly cursor?: string;
}

export interface SessionPage {
  readonly sessions: readonly SessionSummary[];
  readonly nextCursor?: string;
}

export interface AppendOptions {
  readonly sync: boolean;
  /** Aborts when the owner stops waiting for the answer. */
  readonly signal?: AbortSignal;
}

/**
 * A session's log, held by its one owner. The owner makes one call at a time, unless it has stopped
 * waiting for an append. docs/stores.md has the whole contract.
 */
export interface SessionLog {
  /**
   * In a store where ownership can lapse: aborts, with a `Failure`, as soon as another may own the
   * session. From then on every append rejects and stores nothing.
   */
  readonly lost?: AbortSignal;

  /**
   * No answer can get lost, as on a local disk: an append that rejects has stored nothing, and one
   * whose signal has aborted is taken back. So none is read back, and a slow one costs no session.
   */
  readonly alwaysAnswers?: boolean;

  /**
   * Appends all of the events or, rejecting as `storage`, none. Once it resolves they survive the
   * death of the process; with `sync`, that of the machine. Listings follow by themselves: the
   * folder and the title as `labelAfter` finds them, and the time from the last append.
   *
   * A `retryable` failure has a passing cause, and the same events are sent again. `session_lost`
   * means that the append was fenced. Any other rejection leaves open whether they were stored.
   */
  append(events: readonly StoredEvent[], options: AppendOptions): Promise<void>;

  /**
   * Stores the session anew, from these events, if its records were removed from under their owner, which an
   * append reports with `data.removed`. Resolves to whether it had to.
   */
  restore?(events: readonly StoredEvent[]): Promise<boolean>;

  /**
   * Remembers, by means that need no room, that the user's stop could not be appended. Until an
   * append succeeds, the session is then opened with `hasLostStop`.
   */
  noteLostStop?(): Promise<void>;

  /** Gives up ownership. Only the first call counts. */
  close(): Promise<void>;
}

export interface OpenedLog {
  readonly log: SessionLog;
  /** The records lack a stop: see `noteLostStop`. */
  readonly hasLostStop?: boolean;
}

/** The records with `after < seq <= upTo`. By default, all. */
export interface RecordQuery {
  readonly after?: number;
  readonly upTo?: number;
  /** The order of the pages. Within a page, the oldest record always comes first. */
  readonly newestFirst?: boolean;
  /** The reader has no use for the `state` of snapshots, so a store may leave that out. */
  readonly omitsState?: boolean;
  /** They are only to be shown, so the store may leave empty the strings in an `unshownField`. */
  readonly isForDisplay?: boolean;
}

export interface RecordPage {
  /** Their `seq` has gaps where records were lost. */
  readonly events: readonly StoredEvent[];
  /** Records of this stretch that were torn or damaged, and so left out. */
  readonly damagedRecords: number;
  /** The gaps in the whole log, from a store that knows them without reading further. */
  readonly missingRecords?: number;
}

/** A fork's history begins with the records of another session, up to this one. */
export interface Origin {
  readonly sessionId: string;
  readonly seq: number;
}

/**
 * Where sessions are kept. An id that names nothing, or is no id at all, rejects as
 * `unknown_session`; a newer format as `unsupported_format`, untouched.
 */
export interface SessionStorePort {
  /**
   * Stores a new session with these first events, whole or not at all, and owns it. What it has
   * from an `origin` stays readable when that is deleted.
   */
  create(sessionId: string, events: readonly StoredEvent[], origin?: Origin): Promise<SessionLog>;

  /** Becomes the owner, waiting up to `waitMs` for another before `session_locked`. */
  open(sessionId: string, waitMs: number, signal: AbortSignal): Promise<OpenedLog>;

  /**
   * Reads without owning or changing anything, also while the owner appends. Pages have a bounded
   * size and may be empty. Its cost follows the pages that are taken, not the size of the log.
   */
  pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage>;

  /** Newest first, reading no transcript. A cursor that it never issued is `invalid_input`. */
  list(query: SessionQuery, pageSize: number): Promise<SessionPage>;

  /** Succeeds if there is no such session. Waits for an owner as `open` does. */
  delete(sessionId: string, waitMs: number): Promise<void>;
}
