import type { Readable } from 'node:stream';
import { abortable } from '../../domain/async/abort.js';
import { Deferred } from '../../domain/async/deferred.js';
import { MIB } from '../../domain/limits/units.js';
import type { ClockPort } from '../../ports/clock.js';
import { CLIENT_LIMITS } from '../limits.js';
import { badUsage } from '../options.js';

export interface Patience {
  readonly clock: ClockPort;
  /** How long the first byte may take. Without it, there is no limit. */
  readonly seconds?: number;
  readonly signal: AbortSignal;
}

/** All of the input as text, or undefined if none began to arrive in time. */
export async function readPiped(
  input: Readable,
  { clock, seconds, signal }: Patience,
): Promise<string | undefined> {
  const ended = new Deferred<boolean>();
  const chunks: Buffer[] = [];
  let size = 0;

  const unschedule =
    seconds === undefined ? undefined : clock.schedule(seconds * 1000, () => ended.resolve(false));

  input.on('end', () => ended.resolve(true));
  input.on('error', (error) => ended.reject(badUsage(`Cannot read the input: ${error.message}`)));
  input.on('data', (chunk: Buffer) => {
    unschedule?.();
    chunks.push(chunk);
    size += chunk.length;

    if (size > CLIENT_LIMITS.inputBytes) ended.reject(tooLarge());
  });

  try {
    return (await abortable(ended.promise, signal)) ? decode(Buffer.concat(chunks)) : undefined;
  } finally {
    unschedule?.();
    input.destroy();
  }
}

function tooLarge(): Error {
  return badUsage(
    `The piped input is over ${CLIENT_LIMITS.inputBytes / MIB} MiB. Pipe a part of it, or name the file in the prompt.`,
  );
}

async function decode(bytes: Buffer): Promise<string> {
  const mark = bytes.toString('hex', 0, 2);
  if (mark === 'fffe') return new TextDecoder('utf-16le').decode(bytes);
  if (mark === 'feff') return new TextDecoder('utf-16be').decode(bytes);

  if (bytes.includes(0))
    throw badUsage('The piped input is not text. Name the file in the prompt.');

  const text = new TextDecoder().decode(bytes);
  const isLegacy = text.includes('\ufffd') && !/[^\p{ASCII}\ufffd]/u.test(text);
  if (!isLegacy) return text;

  const { default: iconv } = await import('iconv-lite');

  return iconv.decode(bytes, 'windows-1252');
}
