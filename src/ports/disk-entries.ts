import type { SavedText } from './local-disk.js';

/** A file or a symlink, exactly. */
export interface DiskEntry {
  /** A file's content, or a link's target. */
  readonly bytes: Uint8Array;
  readonly isLink: boolean;
  /** A file's permission bits. Without them it gets those of any new file. */
  readonly permissions?: number;
  /** Set for a file that was found read-only or with further hard links, so that only a new one can take its place. */
  readonly isFixed?: boolean;
}

/**
 * What putting files back needs, and no editor can do: bytes, modes, links and deleting. No symlink
 * is ever followed, so a path is given without any in its folders.
 */
export interface DiskEntriesPort {
  /** Undefined unless a file or a link is there, in true folders. Rejects as `file_too_large`. */
  read(path: string): Promise<DiskEntry | undefined>;

  /**
   * Readies an unused path for a file: makes its folders, and removes a tree of empty ones that is
   * in its place. Rejects as `file_changed` if anything else is in the way.
   */
  makeRoom(path: string): Promise<void>;

  /**
   * Undefined stands for nothing. Rejects as `file_changed` unless the path still holds `before`.
   * A crash leaves either content, perhaps with the other's permissions, or nothing.
   */
  replace(
    path: string,
    before: DiskEntry | undefined,
    after: DiskEntry | undefined,
    signal: AbortSignal,
  ): Promise<void>;

  /** Resolves to whether it went. It stays if it holds anything, or is known to be older than that. */
  removeFolder(path: string, madeSince: number): Promise<boolean>;

  /** The text of a file with these bytes, as `FileSystemPort` reads it. Undefined if it is binary. */
  decode(bytes: Uint8Array, encoding?: string): SavedText | undefined;

  /** The bytes that such a file has once this text is written to it. */
  encode(path: string, old: Uint8Array, text: string, encoding?: string): Uint8Array;
}
