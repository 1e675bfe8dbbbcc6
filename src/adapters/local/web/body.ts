import type { Readable, Transform } from 'node:stream';
import { constants, createBrotliDecompress, createUnzip } from 'node:zlib';

export interface Body {
  readonly bytes: Buffer;
  readonly truncated: boolean;
}

/** Stops reading at the limit, so that neither an endless body nor a bomb costs more. */
async function readUpTo(stream: AsyncIterable<Buffer>, limit: number): Promise<Body> {
  const chunks: Buffer[] = [];
  let size = 0;

  for await (const chunk of stream) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limit) break;
  }

  return { bytes: Buffer.concat(chunks, Math.min(size, limit)), truncated: size > limit };
}

/** These give what they can of input that was cut off. */
function decompressorFor(encoding: string): Transform | undefined {
  // Some servers take the header for a place to name the character set.
  if (['', 'identity', 'none', 'utf-8'].includes(encoding)) return undefined;

  if (/^(?:x-)?gzip$|^deflate$/.test(encoding)) {
    return createUnzip({ finishFlush: constants.Z_SYNC_FLUSH });
  }
  if (encoding === 'br') {
    return createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH });
  }

  throw new Error(`the server used the unknown compression ${JSON.stringify(encoding)}`);
}

/** The start of a body, at most `limit` bytes both as sent and as decompressed. */
export async function readBody(stream: Readable, encoding: string, limit: number): Promise<Body> {
  const decompressor = decompressorFor(encoding.trim().toLowerCase());
  const sent = await readUpTo(stream, limit);
  if (!decompressor) return sent;

  const { bytes, truncated } = await readUpTo(decompressor.end(sent.bytes), limit);

  return { bytes, truncated: truncated || sent.truncated };
}
