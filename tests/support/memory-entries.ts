import { isUtf8 } from 'node:buffer';
import type { MemoryTree } from '../../src/adapters/memory/memory-tree.js';
import { isSameContent } from '../../src/domain/workspace/disk-entry.js';
import { changedMeanwhile } from '../../src/domain/workspace/file-failures.js';
import { looksBinary } from '../../src/domain/workspace/file-type.js';
import { BYTE_ORDER_MARK, withoutMark } from '../../src/domain/workspace/line-endings.js';
import { parentOf } from '../../src/domain/workspace/paths.js';
import type { DiskEntriesPort, DiskEntry } from '../../src/ports/disk-entries.js';

/** The entries of a `MemoryTree`, which knows neither permissions nor ages. */
export class MemoryEntries implements DiskEntriesPort {
  constructor(private readonly tree: MemoryTree) {}

  async read(path: string) {
    return this.entryAt(path);
  }

  async makeRoom(path: string) {
    this.clear(path);
  }

  async replace(
    path: string,
    before: DiskEntry | undefined,
    after: DiskEntry | undefined,
    signal: AbortSignal,
  ) {
    signal.throwIfAborted();
    if (!isSameContent(this.entryAt(path), before)) throw changedMeanwhile(path);

    if (before) this.tree.remove(path);
    if (!after) return;

    const bytes = Buffer.from(after.bytes);
    this.clear(path);

    if (after.isLink) this.tree.addLink(path, bytes.toString());
    else this.tree.addFile(path, isUtf8(bytes) ? bytes.toString() : Uint8Array.from(bytes));
  }

  async removeFolder(path: string) {
    const goes = this.tree.entryAt(path)?.kind === 'folder' && this.tree.below(path).length === 0;
    if (goes) this.tree.remove(path);

    return goes;
  }

  decode(bytes: Uint8Array) {
    const text = Buffer.from(bytes).toString();
    if (!isUtf8(bytes) || looksBinary(text)) return undefined;

    return { text: withoutMark(text), encoding: 'utf-8', hasMark: text[0] === BYTE_ORDER_MARK };
  }

  encode(_path: string, old: Uint8Array, text: string) {
    return Buffer.from(this.decode(old)?.hasMark ? BYTE_ORDER_MARK + text : text);
  }

  private isBlocked(path: string): boolean {
    const folder = parentOf(path);
    if (folder === path) return false;

    return this.isBlocked(folder) || (this.tree.entryAt(folder)?.kind ?? 'folder') !== 'folder';
  }

  private entryAt(path: string): DiskEntry | undefined {
    const entry = this.isBlocked(path) ? undefined : this.tree.entryAt(path);

    if (entry?.kind === 'link') return { bytes: Buffer.from(entry.target), isLink: true };
    if (entry?.kind !== 'file') return undefined;

    return { bytes: Buffer.from(entry.content), isLink: false, permissions: 0o644 };
  }

  private clear(path: string) {
    const kind = this.tree.entryAt(path)?.kind;
    const below = kind === 'folder' ? this.tree.below(path) : [];
    const kinds = [kind ?? 'folder', ...below.map(([, each]) => each)];
    if (this.isBlocked(path) || kinds.some((each) => each !== 'folder'))
      throw changedMeanwhile(path);

    for (const [folder] of [...below, [path]]) this.tree.remove(folder);
    this.tree.addFolder(parentOf(path));
  }
}
