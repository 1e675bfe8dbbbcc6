import { KIB, MIB } from './units.js';

export const FILE_LIMITS = {
  /** Lines on one page of a read. */
  readLines: 2000,
  /** Size of one page of a read. */
  readBytes: 50 * KIB,
  /** Size of a file that can be edited or replaced. */
  editBytes: 16 * MIB,
  /** Size of an image file that is given to the model: 5 MiB as base64. */
  imageFileBytes: 3840 * KIB,
  /** Characters of an edit's diff, both sides together. A larger file is shown in excerpts. */
  diffCharacters: 48 * KIB,
  /** How long the editor may take to read or write a file. */
  editorFileSeconds: 30,
  /** How long the editor may take to notice that a file changed on disk. */
  staleBufferSeconds: 2,
  /** Files in one session for which a stale editor buffer is noticed. */
  watchedFiles: 4096,
  /** Matching lines in one search's result. */
  searchMatches: 100,
  /** Characters of one line in a search's result. */
  searchLineCharacters: 400,
  /** Paths in the result of one search for files. */
  foundFiles: 1000,
  /** How long one search may take. */
  searchSeconds: 60,
};
