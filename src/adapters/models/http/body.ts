import type { IncomingMessage } from 'node:http';

/** The body as far as it came, ended early by the bound or by a broken connection. */
export function readAtMost(response: IncomingMessage, maxBytes: number): Promise<string> {
  return new Promise((resolve) => {
    const chunks: Buffer[] = [];
    let bytes = 0;

    response.on('data', (chunk: Buffer) => {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > maxBytes) response.destroy();
    });
    response.on('close', () => resolve(Buffer.concat(chunks).toString()));

    if (response.destroyed) resolve('');
  });
}
