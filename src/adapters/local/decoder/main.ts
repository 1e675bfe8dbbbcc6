// The decoder's process. A second thread does the one job, so that this one can watch its memory
// and notice that Berth has gone.
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import { isFailure, messageOf } from '../../../domain/base/failure.js';
import { MIB } from '../../../domain/base/limits.js';
import { notebookPage } from '../../../domain/workspace/notebook.js';
import type { Answer, Order } from './jobs.js';
import { pdfText } from './pdf-text.js';
import { scaleImage } from './scale-image.js';

const WATCH_MS = 25;

async function decode({ job, limits }: Order): Promise<unknown> {
  switch (job.type) {
    case 'image':
      return scaleImage(job.image, job.bounds, limits.imagePixels);
    case 'pdf':
      return pdfText(job.pdf, job.range);
    case 'notebook':
      return notebookPage(job.json, job.range, limits);
  }
}

function causeOf(error: unknown): string {
  return isFailure(error, 'undecodable') ? error.message : `decoding failed (${messageOf(error)})`;
}

function supervise(): void {
  // Berth may have gone while this file was loading, and that event is not repeated.
  if (!process.connected) return;

  const worker = new Worker(new URL(import.meta.url));
  const answer = (message: Answer<unknown>): unknown => process.send?.(message);

  worker.on('message', answer);
  worker.on('error', (error) => answer({ cause: causeOf(error) }));
  process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));

  process.once('message', (order: Order) => {
    const most = order.limits.decodeMemoryBytes;
    const cause = `decoding it took over ${Math.round(most / MIB)} MiB of memory`;

    setInterval(() => process.memoryUsage.rss() > most && answer({ cause }), WATCH_MS);
    worker.postMessage(order);
  });
}

function work(order: Order): void {
  decode(order).then(
    (result) => parentPort?.postMessage({ result }),
    (error: unknown) => parentPort?.postMessage({ cause: causeOf(error) }),
  );
}

if (isMainThread) supervise();
else parentPort?.on('message', work);
