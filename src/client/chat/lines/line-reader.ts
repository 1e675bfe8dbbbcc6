import { createInterface, type Interface } from 'node:readline';
import type { Readable } from 'node:stream';
import { onAbort } from '../../../domain/base/async.js';

type Waiter = (line: string | undefined) => void;

/** Lines of input. The latest reader goes first, so that a question gets its answer. */
export class LineReader {
  private readonly lines: string[] = [];
  private readonly reader: Interface;
  private waiters: Waiter[] = [];
  private hasEnded = false;

  constructor(input: Readable) {
    this.reader = createInterface({ input, terminal: false, crlfDelay: Infinity })
      .on('line', (line) => this.receive(line))
      .on('close', () => {
        this.hasEnded = true;
        for (const waiter of this.waiters.splice(0)) waiter(undefined);
      });
  }

  /** Undefined at the end of the input, or once the signal aborts. */
  next(signal: AbortSignal): Promise<string | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    if (this.lines.length > 0 || this.hasEnded) return Promise.resolve(this.lines.shift());

    return new Promise((resolve) => {
      const waiter: Waiter = (line) => {
        this.waiters = this.waiters.filter((other) => other !== waiter);
        unlisten();
        resolve(line);
      };
      const unlisten = onAbort(signal, () => waiter(undefined));

      this.waiters.push(waiter);
      this.reader.resume();
    });
  }

  /** Leaves a line for the next reader. */
  putBack(line: string): void {
    if (this.waiters.length > 0) this.receive(line);
    else this.lines.unshift(line);
  }

  close(): void {
    this.reader.close();
  }

  private receive(line: string): void {
    const waiter = this.waiters.at(-1);

    if (waiter) {
      waiter(line);
    } else {
      this.lines.push(line);
      if (!this.hasEnded) this.reader.pause();
    }
  }
}
