import type { FileSystemPort } from '../../ports/file-system.js';
import { KeyedSequencer } from '../async/sequencer.js';

const queues = new WeakMap<FileSystemPort, KeyedSequencer>();

/** Keeps agents that share a file system from writing between another's read and its write. */
export function asOnlyWriter<T>(
  files: FileSystemPort,
  path: string,
  work: () => Promise<T>,
): Promise<T> {
  const queue = queues.get(files) ?? new KeyedSequencer();
  queues.set(files, queue);

  return queue.run(path, work);
}
