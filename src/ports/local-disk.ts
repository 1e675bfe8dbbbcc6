import type { Environment } from './configuration.js';
import type { Token } from './token.js';

export type EntryKind = 'file' | 'folder' | 'other';

/** A text file as it is saved. `encoding` is its mark's, else the one named, else `utf-8`. */
export interface SavedText {
  readonly text: string;
  readonly encoding: string;
  readonly hasMark: boolean;
  /** Some bytes do not fit the encoding, and stand in `text` as U+FFFD. */
  readonly isLossy?: boolean;
}

/** `data` is base64. */
export interface Image {
  readonly mimeType: string;
  readonly data: string;
}

export interface SearchQuery {
  /** A regular expression. One that names a line break may match several lines. */
  readonly pattern: string;
  /** A folder, or one regular file. */
  readonly path: string;
  /** A simple glob for file names. It only saves work, so other files may still be reported. */
  readonly names?: string;
  /** A longer line may be cut, to no less than this on either side of `column`. */
  readonly lineCharacters: number;
  /** How many lines to give before and after each match. */
  readonly context?: number;
  /** One match in each file is enough. It only saves work. */
  readonly firstOnly?: boolean;
  readonly includeIgnored?: boolean;
  /** Whether to report the binary files that match. */
  readonly includeBinary?: boolean;
}

export interface SearchMatch {
  readonly path: string;
  readonly line: number;
  readonly text: string;
  /** The offset in `text` at which the first match starts. By default 0. */
  readonly column?: number;
  /** Set for what is no matching line: one near it, or a binary file, which has no line or text. */
  readonly kind?: 'context' | 'binary';
}

/** What ACP cannot do for workspace files, and all access to Berth's own. Paths are absolute. */
export interface LocalDiskPort {
  /** What is at the path once symlinks are followed, without opening it. */
  kindOf(path: string): Promise<EntryKind | undefined>;

  /** Follows every symlink, dangling ones too. Names that do not exist yet are kept as given. */
  realPath(path: string): Promise<string>;

  /** The names in a folder, sorted. A missing folder has none. */
  list(folder: string): Promise<readonly string[]>;

  /**
   * A small text file that a person wrote, such as instructions: decoded as `SavedText` is,
   * without a byte-order mark, with LF line endings, and cut after `maxBytes`. Undefined unless it
   * is a regular file.
   */
  readDocument(
    path: string,
    maxBytes: number,
  ): Promise<
    { readonly text: string; readonly truncated: boolean; readonly isLossy?: boolean } | undefined
  >;

  /**
   * What is saved at the path, to compare with what an editor holds. Undefined if nothing is.
   * Rejects as `not_a_file`, `binary_file` or `file_too_large`.
   */
  readSaved(path: string, maxBytes: number, encoding?: string): Promise<SavedText | undefined>;

  /** When the file was last written, as `ClockPort` counts. Undefined if that is not known. */
  modifiedAt?(path: string): Promise<number | undefined>;

  /** Undefined unless the file's bytes are an image's. Rejects a larger one as `file_too_large`. */
  readImage(path: string, maxBytes: number): Promise<Image | undefined>;

  /**
   * All of a file, such as a PDF. Undefined if it is absent. Rejects a larger one as
   * `file_too_large`. Without this method, PDFs are refused as binary files.
   */
  readBytes?(path: string, maxBytes: number): Promise<Uint8Array | undefined>;

  /** Makes an empty file that only its user can read, with its folders. False if the name is taken. */
  createPrivate?(path: string): Promise<boolean>;

  /** Deletes a file. Succeeds if there is none. */
  remove(path: string): Promise<void>;

  /**
   * The files below a folder, in batches and in no order. Ignore files are honoured unless
   * `includeIgnored` is set, `.git` is left out and symlinks are not followed. Leaving the loop
   * ends the work.
   */
  walk(
    folder: string,
    signal: AbortSignal,
    options?: Pick<SearchQuery, 'includeIgnored'>,
  ): AsyncIterable<readonly string[]>;

  /**
   * The matching lines of the text files that `walk` finds, each file's together and in order. A
   * bad pattern is `invalid_input`.
   */
  search(query: SearchQuery, signal: AbortSignal): AsyncIterable<readonly SearchMatch[]>;

  /**
   * What Git prints for these arguments in a folder, or undefined if it fails. Rejects if it takes
   * too long or prints too much. Without this method, no Git command counts as only looking.
   */
  askGit?(
    folder: string,
    args: readonly string[],
    environment: Environment,
    signal: AbortSignal,
  ): Promise<string | undefined>;
}

export const LocalDiskPort: Token<LocalDiskPort> = Symbol('LocalDiskPort');
