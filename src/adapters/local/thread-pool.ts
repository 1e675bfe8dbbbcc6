// A call on a disk that hangs, such as a lost network mount, cannot be taken back. It keeps one of
// the threads that Node has for all disk calls, those of the sessions' logs included.
import { access } from 'node:fs/promises';
import { KeyedSequencer } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import { SystemClock } from './system-clock.js';

/** Long enough for a disk to spin up, or a mount to connect again. */
const ANSWER_SECONDS = 30;

const DEFAULT_THREADS = 4;
const THREADS = 64;

function noAnswer(path: string): Failure {
  return new Failure(
    'timeout',
    `The disk has not answered for ${ANSWER_SECONDS} s about ${path}, or about other paths ahead of it. Ask the user to check for a network or FUSE mount that hangs, and leave it alone until then.`,
    { retryable: true },
  );
}

export class ThreadPool {
  private readonly paths = new KeyedSequencer();
  private readonly waiting: (() => void)[] = [];
  private running = 0;

  constructor(
    private readonly clock: ClockPort,
    public threads?: number,
  ) {}

  /**
   * Makes calls about a path that may lie on any disk, and stops waiting if they hang. A path gets
   * one thread however often it is tried, and all paths together leave a quarter of them free.
   */
  run<T>(path: string, work: () => Promise<T>): Promise<T> {
    return new Promise((resolve, reject) => {
      let isLate = false;

      const unschedule = this.clock.schedule(ANSWER_SECONDS * 1000, () => {
        isLate = true;
        reject(noAnswer(path));
      });

      // What was reported as failed while it waited must not happen after all.
      const begin = (): Promise<T> => (isLate ? Promise.reject(noAnswer(path)) : work());

      this.paths
        .run(path, () => this.onThread(begin))
        .finally(unschedule)
        .then(resolve, reject);
    });
  }

  private async onThread<T>(work: () => Promise<T>): Promise<T> {
    this.threads ??= Number(process.env.UV_THREADPOOL_SIZE) || DEFAULT_THREADS;

    if (this.running < this.threads * 0.75) this.running += 1;
    else await new Promise<void>((resolve) => this.waiting.push(resolve));

    try {
      return await work();
    } finally {
      const next = this.waiting.shift();

      if (next) next();
      else this.running -= 1;
    }
  }
}

/** Node has one for the whole process. */
export const threadPool = new ThreadPool(new SystemClock());

/** For a process of Berth's own, before its first disk call. */
export function enlargeThreadPool(): void {
  // There, Node sees only the value that the process started with.
  if (process.platform === 'win32') return;

  const given = process.env.UV_THREADPOOL_SIZE;

  // The first call makes the threads. Commands must not inherit the variable.
  process.env.UV_THREADPOOL_SIZE = String(THREADS);
  access('/').catch(() => undefined);

  if (given === undefined) delete process.env.UV_THREADPOOL_SIZE;
  else process.env.UV_THREADPOOL_SIZE = given;

  threadPool.threads = THREADS;
}
