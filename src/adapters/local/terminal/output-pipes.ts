import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { closeSync, constants, createWriteStream, open, openSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { systemPath } from './system-path.js';

const READING = constants.O_RDONLY | constants.O_NONBLOCK;

export interface OutputPipe {
  readonly reader: Readable;
  /** For the child to inherit. Until it is destroyed here, the reader never ends. */
  readonly writer: Writable;
}

/** A descriptor of a FIFO that no longer has a name, so that a crash leaves nothing behind. */
async function makeFifo(PATH: string | undefined): Promise<number> {
  const path = join(tmpdir(), `berth-${randomUUID()}`);

  await promisify(execFile)('mkfifo', ['-m', '600', path], { env: { PATH: systemPath(PATH) } });

  return promisify(open)(path, READING).finally(() => rm(path, { force: true }));
}

/**
 * Node connects a child by a socket, which Linux cannot open as `/dev/stdout` or `/dev/stderr`, so
 * commands get real pipes. Making one takes a process, so one that all writers have left is reused.
 */
export class OutputPipes {
  private readonly spare: number[] = [];
  private isDisposed = false;

  /** Undefined where a socket is as good, or no pipe can be had: most commands never notice. */
  async open(path: string | undefined): Promise<OutputPipe | undefined> {
    if (process.platform !== 'linux') return undefined;

    try {
      return this.connect(this.spare.pop() ?? (await makeFifo(path)));
    } catch {
      return undefined;
    }
  }

  dispose(): void {
    this.isDisposed = true;
    for (const fifo of this.spare.splice(0)) closeSync(fifo);
  }

  private connect(fifo: number): OutputPipe {
    const path = `/proc/self/fd/${fifo}`;
    let reader: Socket | undefined;

    try {
      reader = new Socket({ fd: openSync(path, READING), writable: false });
      const writer = createWriteStream(path, { fd: openSync(path, constants.O_WRONLY) });
      let isEmpty = false;

      reader.once('end', () => (isEmpty = true));
      reader.once('close', () => {
        if (isEmpty && !this.isDisposed) this.spare.push(fifo);
        else closeSync(fifo);
      });

      return { reader, writer };
    } catch (error) {
      reader?.destroy();
      closeSync(fifo);
      throw error;
    }
  }
}
