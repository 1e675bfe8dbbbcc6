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
}

/**
 * The text of workspace files, from the editor or the disk. Paths are absolute. Text has its line
 * endings but no byte-order mark: the mark and the encoding are the file system's to keep.
 */
export interface FileSystemPort {
  /** Absence is an answer. A file system that cannot tell, or refuses, rejects. */
  read(path: string, signal: AbortSignal): Promise<string | undefined>;

  /**
   * Creates the file and its folders if need be. `encoding` comes only from an undo, and names
   * what the file was saved in before. It may be ignored.
   */
  write(path: string, text: string, signal: AbortSignal, encoding?: string): Promise<void>;

  /** Rejects if writing the file as it was last read is sure to be refused. It spares a question. */
  checkWritable?(path: string): Promise<void>;

  /** Part of a file that may be huge. Without this method, pages are cut from `read`. */
  readPage?(path: string, range: PageRange, signal: AbortSignal): Promise<Page | undefined>;
}

export const FileSystemPort: Token<FileSystemPort> = Symbol('FileSystemPort');
