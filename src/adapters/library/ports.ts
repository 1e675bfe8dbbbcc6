import type { ClockPort } from '../../ports/clock.js';
import type { ConfigurationPort } from '../../ports/configuration.js';
import type { FileSystemPort } from '../../ports/file-system.js';
import type { GrantStorePort } from '../../ports/grant-store.js';
import type { IdPort } from '../../ports/ids.js';
import type { LocalDiskPort } from '../../ports/local-disk.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { McpPort } from '../../ports/mcp.js';
import type { ModelPort } from '../../ports/model.js';
import type { SessionPage, SessionQuery } from '../../ports/session-store.js';
import type { TerminalPort } from '../../ports/terminal.js';
import type { WebPort } from '../../ports/web.js';

/** One entry of a session's log: plain JSON, to be given back as it came. */
export interface SessionRecord {
  readonly type: string;
  readonly seq: number;
  /** Milliseconds since 1970. */
  readonly at: number;
  readonly [field: string]: unknown;
}

/** A session's log, held by its one owner. The owner makes one call at a time. */
export interface RecordLog {
  /** Aborts as soon as another may own the session. From then on, no append stores anything. */
  readonly lost?: AbortSignal;

  /** Appends all of the records or none. With `sync`, they must survive a power cut. */
  append(records: readonly SessionRecord[], options: { readonly sync: boolean }): Promise<void>;

  /** A stop could not be appended. Report `hasLostStop` until an append succeeds. */
  noteLostStop?(): Promise<void>;

  /** Gives up ownership. Only the first call counts. */
  close(): Promise<void>;
}

export interface StoredRecords {
  readonly events: readonly SessionRecord[];
  /** How many records were unreadable, and so left out. */
  readonly damagedRecords: number;
  readonly hasLostStop?: boolean;
}

/** Where sessions are kept. An id that names nothing rejects as `unknown_session`. */
export interface RecordStorePort {
  /** Stores a new session with these first records, whole or not at all, and owns it. */
  create(sessionId: string, records: readonly SessionRecord[]): Promise<RecordLog>;

  /** Becomes the owner, waiting up to `waitMs` for another before `session_locked`. */
  open(
    sessionId: string,
    waitMs: number,
    signal: AbortSignal,
  ): Promise<StoredRecords & { readonly log: RecordLog }>;

  /** Reads without owning or changing anything. */
  read(sessionId: string): Promise<StoredRecords>;

  /**
   * Newest first. A summary has the `cwd` of the last `session_created` or `workspace_moved`
   * record, the `title` of the last `title_changed`, and the time of the last append.
   */
  list(query: SessionQuery, pageSize: number): Promise<SessionPage>;

  /** Succeeds if there is no such session. Waits for an owner as `open` does. */
  delete(sessionId: string, waitMs: number): Promise<void>;
}

/** Berth never disposes of a port that it is given. */
export interface Ports {
  readonly model?: ModelPort;
  /** Reads and writes the project's text files. It is used even if an editor offers its own. */
  readonly files?: FileSystemPort;
  /** Searches the same files, follows their symlinks, and reads instructions and skills. */
  readonly disk?: LocalDiskPort;
  /** Runs commands. It is used even if an editor offers its own. */
  readonly terminal?: TerminalPort;
  readonly web?: WebPort;
  readonly mcp?: McpPort;
  readonly store?: RecordStorePort;
  readonly grants?: GrantStorePort;
  readonly configuration?: ConfigurationPort;
  readonly logger?: LoggerPort;
  readonly clock?: ClockPort;
  readonly ids?: IdPort;
}
