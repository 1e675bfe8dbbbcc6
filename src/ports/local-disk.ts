import type { Token } from './token.js';

export type EntryKind = 'file' | 'folder' | 'other';

/** What ACP cannot do for workspace files, and all access to Berth's own. Paths are absolute. */
export interface LocalDiskPort {
  /** What is at the path once symlinks are followed, without opening it. */
  kindOf(path: string): Promise<EntryKind | undefined>;

  /** Follows every symlink, dangling ones too. Names that do not exist yet are kept as given. */
  realPath(path: string): Promise<string>;

  /** The names in a folder, sorted. A missing folder has none. */
  list(folder: string): Promise<readonly string[]>;

  /**
   * A small text file that a person wrote, such as instructions: decoded however it was saved,
   * without a byte-order mark, with LF line endings, and cut after `maxBytes`. Undefined unless it
   * is a regular file.
   */
  readDocument(
    path: string,
    maxBytes: number,
  ): Promise<{ readonly text: string; readonly truncated: boolean } | undefined>;
}

export const LocalDiskPort: Token<LocalDiskPort> = Symbol('LocalDiskPort');
