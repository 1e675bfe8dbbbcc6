import type { Token } from './token.js';

/** The text of workspace files, from the editor or the disk. Paths are absolute. */
export interface FileSystemPort {
  /** Absence is an answer. A file system that cannot tell, or refuses, rejects. */
  read(path: string, signal: AbortSignal): Promise<string | undefined>;

  /** Creates the file and its folders if need be. */
  write(path: string, text: string, signal: AbortSignal): Promise<void>;
}

export const FileSystemPort: Token<FileSystemPort> = Symbol('FileSystemPort');
