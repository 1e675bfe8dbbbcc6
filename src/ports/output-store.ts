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
