import { fork } from 'node:child_process';
import { createRequire } from 'node:module';
import { dirname } from 'node:path';
import { abortable, onAbort, reasonOf, withDeadline } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import { undecodable } from '../../../domain/workspace/file-failures.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { ImageBounds, PdfRange } from '../../../ports/decoder.js';
import type { PageRange } from '../../../ports/file-system.js';
import type { Image } from '../../../ports/local-disk.js';

export type Job =
  | { readonly type: 'image'; readonly image: Image; readonly bounds: ImageBounds }
  | { readonly type: 'pdf'; readonly pdf: Uint8Array | string; readonly range: PdfRange }
  | { readonly type: 'notebook'; readonly json: string | Uint8Array; readonly range: PageRange };

export interface Order {
  readonly job: Job;
  readonly limits: Limits;
}

export type Answer<Result> = { readonly result: Result } | { readonly cause: string };

interface Circumstances {
  readonly clock: ClockPort;
  readonly signal: AbortSignal;
  readonly script?: string;
}

/** The jobs of all sessions, each until it has ended. */
const running = new Set<Promise<unknown>>();

function inChild<Result>(order: Order, script: string, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const child = fork(script, {
      cwd: dirname(script),
      // It needs no key and no flag. In an Electron program, Node is that program itself.
      env: { ELECTRON_RUN_AS_NODE: '1' },
      execArgv: [],
      serialization: 'advanced',
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    });

    const end = (settle: () => void): void => {
      unlisten();
      child.kill('SIGKILL');
      settle();
    };

    const fail = (how: string): void =>
      end(() => reject(new Failure('decoder_failed', `Berth's decoder failed (${how})`)));

    const unlisten = onAbort(signal, () => child.kill('SIGKILL'));

    child.on('spawn', () => child.send(order));
    child.on('error', ({ message }) => fail(message));
    child.on('close', (code, killedBy) => fail(killedBy ?? `exit code ${code}`));
    child.on('message', (answer: Answer<Result>) =>
      end(() => ('result' in answer ? resolve(answer.result) : reject(undecodable(answer.cause)))),
    );
  });
}

/** Waits for a free place, then runs the job in a new process, under a deadline. */
export async function runJob<Result>(
  order: Order,
  {
    clock,
    signal,
    script = createRequire(import.meta.url).resolve('./decoder.mjs'),
  }: Circumstances,
): Promise<Result> {
  const { decoders, decodeSeconds } = order.limits;

  while (running.size >= decoders) await abortable(Promise.race(running), signal);
  if (signal.aborted) throw reasonOf(signal);

  const failure = (): Failure => undecodable(`decoding it took over ${decodeSeconds} s`);

  const work = withDeadline({ clock, ms: decodeSeconds * 1000, signal, failure }, (inTime) =>
    inChild<Result>(order, script, inTime),
  );
  const ended: Promise<unknown> = Promise.allSettled([work]).then(() => running.delete(ended));

  running.add(ended);

  return work;
}
