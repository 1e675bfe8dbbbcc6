import { revealInJson, sanitize } from '../client/view/sanitizer.js';
import { Failure, messageOf } from '../domain/base/failure.js';

export function print(line: string): void {
  process.stdout.write(`${sanitize(line)}\n`);
}

export function printToStderr(line: string): void {
  process.stderr.write(`${sanitize(line)}\n`);
}

/** Goes only as fast as its reader, and ends quietly if that leaves, as `head` does. */
export async function printPieces(pieces: AsyncIterable<string> | string[]): Promise<void> {
  for await (const piece of pieces) {
    const cause = await new Promise((resolve) => process.stdout.write(piece, resolve));
    if (!cause) continue;
    if (messageOf(cause).includes('EPIPE')) return;

    throw new Failure('file_access', `Could not write the output. ${messageOf(cause)}`, { cause });
  }
}

/** JSON that a terminal can show: the control characters that JSON allows are escaped too. */
export function jsonText(value: unknown): string {
  return revealInJson(JSON.stringify(value, undefined, 2));
}

export function printJson(value: unknown): Promise<void> {
  return printPieces([`${jsonText(value)}\n`]);
}
