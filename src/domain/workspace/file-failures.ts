import { Failure } from '../base/failure.js';
import { MIB } from '../base/limits.js';

export function notAFile(path: string, kind: 'folder' | 'other'): Failure {
  return new Failure(
    'not_a_file',
    kind === 'folder'
      ? `${path} is a folder, not a file. Name a file in it.`
      : `${path} is a FIFO, socket or device, not a regular file, so it was not opened.`,
  );
}

export function binaryFile(path: string): Failure {
  return new Failure(
    'binary_file',
    `${path} is a binary file, so it cannot be used as text. If it is UTF-16 without a byte-order mark, read it with that encoding.`,
  );
}

/** Such a file could not be read again, so neither a further edit nor an undo would reach it. */
export function wouldBeBinary(path: string): Failure {
  return new Failure(
    'binary_file',
    `${path} was not changed: the new text would make it a binary file. Write control characters as escapes, such as \\0, or make the file with a command.`,
  );
}

export function changedMeanwhile(path: string): Failure {
  return new Failure(
    'file_changed',
    `${path} changed while the edit was waiting, so nothing was written. Read it again.`,
  );
}

export function wouldGarble(path: string): Failure {
  return new Failure(
    'lossy_text',
    `${path} was not changed: it holds bytes that do not fit its encoding, and this change could garble them. Call read_file on it with its real encoding, then try again.`,
  );
}

export function fileTooLarge(path: string, maxBytes: number): Failure {
  const limit = maxBytes < MIB ? `${maxBytes} bytes` : `${maxBytes / MIB} MiB`;

  return new Failure(
    'file_too_large',
    `${path} is larger than ${limit}, the most that is loaded whole. Use a command on it instead.`,
  );
}

/** Following a path that does not exist yet costs the square of its depth. */
const DEEPEST_PATH = 256;

export function checkDepth(path: string): void {
  if (path.split(/[\\/]/, DEEPEST_PATH + 2).length <= DEEPEST_PATH + 1) return;

  throw new Failure('file_access', `A path cannot be more than ${DEEPEST_PATH} folders deep.`);
}

/** For the user, about a file of theirs that Berth reads by itself. */
export function notUtf8(path: string): string {
  return `${path} is not UTF-8, so some of its characters could not be read. Save it as UTF-8.`;
}

/** `cause` completes "It was not read, because". */
export function undecodable(cause: string): Failure {
  return new Failure('undecodable', cause);
}
