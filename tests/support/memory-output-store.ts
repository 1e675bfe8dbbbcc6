import { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import { baseName } from '../../src/domain/workspace/paths.js';
import type { OutputStorePort } from '../../src/ports/output-store.js';

/** Keeps output in the tree that the in-memory files and disk read. */
export class MemoryOutputStore implements OutputStorePort {
  readonly root = '/home/user/.berth/sessions';
  /** Every append waits for this first, and fails if it does. */
  beforeAppend = async () => {};

  constructor(readonly tree = new MemoryTree()) {}

  get paths() {
    return this.filesIn(this.root);
  }

  text(path: string) {
    return this.tree.content(path) as string;
  }

  folderOf(sessionId: string) {
    return `${this.root}/${sessionId}.files/output`;
  }

  async list(folder: string) {
    return this.filesIn(folder).map((path) => ({
      name: baseName(path),
      bytes: Buffer.byteLength(this.text(path)),
    }));
  }

  async append(path: string, text: string) {
    await this.beforeAppend();
    this.tree.addFile(path, (this.text(path) ?? '') + text);
  }

  async read(path: string, start: number, length: number) {
    return Buffer.from(this.text(path)).toString('utf8', start, start + length);
  }

  async link(path: string, second: string) {
    this.tree.addFile(second, this.text(path));
  }

  async remove(path: string) {
    this.tree.remove(path);
  }

  private filesIn(folder: string) {
    return this.tree.below(folder).flatMap(([path, kind]) => (kind === 'file' ? [path] : []));
  }
}
