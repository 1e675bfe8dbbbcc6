import { reasonOf } from '../../domain/base/async.js';
import { changedMeanwhile } from '../../domain/workspace/file-failures.js';
import { BYTE_ORDER_MARK } from '../../domain/workspace/line-endings.js';
import type { FileSystemPort, Replacement } from '../../ports/file-system.js';
import { MemoryTree, type FileContent } from './memory-tree.js';

/** Files in memory. `new MemoryDisk(files.tree)` is the disk under them. */
export class MemoryFileSystem implements FileSystemPort {
  readonly tree: MemoryTree;

  /** Takes a tree to share, or contents by absolute path. */
  constructor(files: MemoryTree | Readonly<Record<string, FileContent>> = {}) {
    this.tree = files instanceof MemoryTree ? files : new MemoryTree(files);
  }

  async read(path: string, signal: AbortSignal): Promise<string | undefined> {
    await unlessAborted(signal);

    return this.tree.text(path)?.text;
  }

  async write(path: string, text: string, signal: AbortSignal): Promise<void> {
    if (signal.aborted) throw reasonOf(signal);

    this.tree.addFile(path, this.tree.text(path)?.hasMark ? BYTE_ORDER_MARK + text : text);
    await Promise.resolve();
  }

  async replace(path: string, { before, text }: Replacement, signal: AbortSignal): Promise<void> {
    await unlessAborted(signal);
    if (this.tree.text(path)?.text !== before) throw changedMeanwhile(path);

    await this.write(path, text, signal);
  }
}

function unlessAborted(signal: AbortSignal): Promise<void> {
  return signal.aborted ? Promise.reject(reasonOf(signal)) : Promise.resolve();
}
