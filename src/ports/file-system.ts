import type { Token } from './token.js';

/** At most `lines` lines and `bytes` bytes of UTF-8, from `line` on. Lines count from 1. */
export interface PageRange {
  readonly line: number;
  readonly lines: number;
  readonly bytes: number;
}

export interface Page {
  /** Whole lines that end in LF, however the file ends them. Empty past the end of the file. */
  readonly text: string;
  readonly lines: number;
  /** What ended the page: the file, the range, or a first line that had to be cut to fit. */
  readonly end: 'file' | 'range' | 'long_line';
  /** The lines of the whole file, if they were counted. */
  readonly total?: number;
}

export interface Replacement {
  /** What the file must still hold. Undefined if it must still be absent. */
  readonly before: string | undefined;
  readonly text: string;
  readonly encoding?: string;
}

/**
 * The text of workspace files, from the editor or the disk. Paths are absolute. Text has its line
 * endings but no byte-order mark: the mark and the encoding are the file system's to keep.
 * `encoding` names what a file without a mark is saved in. One that knows better may ignore it.
 */
export interface FileSystemPort {
  /** Absence is an answer. A file system that cannot tell, or refuses, rejects. */
  read(path: string, signal: AbortSignal, encoding?: string): Promise<string | undefined>;

  /** Creates the file and its folders if need be. */
  write(path: string, text: string, signal: AbortSignal, encoding?: string): Promise<void>;

  /**
   * Writes exactly this text, or rejects as `file_changed` if the file has changed. Without this
   * method, the file is read just before and just after it is written.
   */
  replace?(path: string, replacement: Replacement, signal: AbortSignal): Promise<void>;

  /** Rejects if writing the file as it was last read is sure to be refused. It spares a question. */
  checkWritable?(path: string): Promise<void>;

  /** Part of a file that may be huge. Without this method, pages are cut from `read`. */
  readPage?(
    path: string,
    range: PageRange,
    signal: AbortSignal,
    encoding?: string,
  ): Promise<Page | undefined>;
}

export const FileSystemPort: Token<FileSystemPort> = Symbol('FileSystemPort');
