import type { Readable } from 'node:stream';
import { abortable, Deferred } from '../domain/base/async.js';
import { MIB } from '../domain/base/limits.js';
import { CLIENT_LIMITS } from './limits.js';
import { badUsage } from './options.js';
import type { ClientServices, Decoded } from './services.js';

interface WaitOptions {
  readonly seconds: number;
  /** Asked once, if the first byte has not come after `seconds`. */
  readonly goesOnWaiting: () => boolean;
  readonly signal: AbortSignal;
}

/** All of the input as text, or undefined if none began to arrive in time. */
export async function readPiped(
  input: Readable,
  services: Pick<ClientServices, 'clock' | 'decode'>,
  { seconds, goesOnWaiting, signal }: WaitOptions,
): Promise<string | undefined> {
  const ended = new Deferred<boolean>();
  const chunks: Buffer[] = [];
  let size = 0;

  const unschedule = services.clock.schedule(seconds * 1000, () => {
    if (!goesOnWaiting()) ended.resolve(false);
  });

  input.on('end', () => ended.resolve(true));
  input.on('error', (error) => ended.reject(badUsage(`Cannot read the input: ${error.message}`)));
  input.on('data', (chunk: Buffer) => {
    unschedule();
    chunks.push(chunk);
    size += chunk.length;

    if (size > CLIENT_LIMITS.inputBytes) ended.reject(tooLarge());
  });

  try {
    const hasEnded = await abortable(ended.promise, signal);

    return hasEnded ? checkedText(services.decode(Buffer.concat(chunks))) : undefined;
  } finally {
    unschedule();
    input.destroy();
  }
}

function tooLarge(): Error {
  return badUsage(
    `The piped input is over ${CLIENT_LIMITS.inputBytes / MIB} MiB. Pipe a part of it, or name the file in the prompt.`,
  );
}

function checkedText({ text, isLossy }: Decoded): string {
  if (text.includes('\0'))
    throw badUsage('The piped input is not text. Name the file in the prompt.');

  return isLossy
    ? `${text}\n[Some bytes of this input are not UTF-8. iconv can convert it.]`
    : text;
}
