export interface KeptEntry {
  readonly name: string;
  readonly bytes: number;
}

/**
 * Keeps what was cut from results, as private text files that the file tools can read. Paths are
 * absolute. What cannot be done rejects as `storage`.
 */
export interface OutputStorePort {
  /** Holds every session's folder. */
  readonly root: string;

  folderOf(sessionId: string): string;

  /** Oldest first. A missing folder holds nothing. */
  list(folder: string): Promise<readonly KeptEntry[]>;

  /** Creates the file and its folders if need be. Appends that overlap land in the order made. */
  append(path: string, text: string): Promise<void>;

  /** `start` and `length` count bytes of UTF-8. */
  read(path: string, start: number, length: number): Promise<string>;

  /** Gives a file a second path, which outlasts the first. */
  link(path: string, second: string): Promise<void>;

  /** Succeeds if there is no such file. */
  remove(path: string): Promise<void>;
}

/**
 * Copies of kept output, in a store of sessions that other machines share. Paths are those of
 * `OutputStorePort`. Only the session's owner changes its copies.
 */
export interface OutputCopiesPort {
  /** Oldest first. */
  list(sessionId: string): Promise<readonly KeptEntry[]>;

  /** Copies a finished file, under its name. */
  upload(sessionId: string, path: string): Promise<void>;

  /** Makes the file from the copy of its name, unless it is there. */
  download(sessionId: string, path: string): Promise<void>;

  /** Shares another session's copies, also beyond its deletion. */
  inherit(sessionId: string, sourceId: string): Promise<void>;

  remove(sessionId: string, name: string): Promise<void>;
}
