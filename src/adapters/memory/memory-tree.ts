import { Failure } from '../../domain/base/failure.js';
import { binaryFile, checkDepth, notAFile } from '../../domain/workspace/file-failures.js';
import { looksBinary } from '../../domain/workspace/file-type.js';
import { BYTE_ORDER_MARK, withoutMark } from '../../domain/workspace/line-endings.js';
import { baseName, isInside, parentOf, resolvePath } from '../../domain/workspace/paths.js';
import type { SavedText } from '../../ports/local-disk.js';

/** Text is a text file's content; bytes are a binary file's. */
export type FileContent = string | Uint8Array;

export type Entry =
  | { readonly kind: 'file'; readonly content: FileContent }
  | { readonly kind: 'link'; readonly target: string }
  | { readonly kind: 'folder' | 'other' };

const MOST_LINKS = 40;

/** Files, folders, symlinks and special files, for `MemoryFileSystem` and `MemoryDisk` to share. */
export class MemoryTree {
  private readonly entries = new Map<string, Entry>();

  /** `files` maps absolute paths to contents. */
  constructor(files: Readonly<Record<string, FileContent>> = {}) {
    for (const [path, content] of Object.entries(files)) this.addFile(path, content);
  }

  addFile(path: string, content: FileContent): this {
    return this.add(path, { kind: 'file', content });
  }

  addFolder(path: string): this {
    return this.add(path, { kind: 'folder' });
  }

  addLink(path: string, target: string): this {
    return this.add(path, { kind: 'link', target });
  }

  /** Stands for a FIFO, socket or device. */
  addSpecial(path: string): this {
    return this.add(path, { kind: 'other' });
  }

  /** Removes the entry itself, never what it links to. */
  remove(path: string): void {
    this.entries.delete(resolvePath(this.realPath(parentOf(path)), baseName(path)));
  }

  /** The entry itself, never what it links to. */
  entryAt(path: string): Entry | undefined {
    return this.entries.get(resolvePath(this.realPath(parentOf(path)), baseName(path)));
  }

  /** What is at the path once symlinks are followed. */
  find(path: string): Exclude<Entry, { kind: 'link' }> | undefined {
    const entry = this.entries.get(this.realPath(path));

    return entry?.kind === 'link' ? undefined : entry;
  }

  content(path: string): FileContent | undefined {
    const entry = this.find(path);

    return entry?.kind === 'file' ? entry.content : undefined;
  }

  /** Throws unless the path is absent or a text file. */
  text(path: string): SavedText | undefined {
    const entry = this.find(path);

    if (!entry) return undefined;
    if (entry.kind !== 'file') throw notAFile(path, entry.kind);
    if (typeof entry.content !== 'string' || looksBinary(entry.content)) throw binaryFile(path);

    const hasMark = entry.content.startsWith(BYTE_ORDER_MARK);

    return { text: withoutMark(entry.content), encoding: 'utf-8', hasMark };
  }

  /** The real paths of everything below a folder, at any depth, with the kind of each. */
  below(folder: string): readonly (readonly [path: string, kind: Entry['kind']])[] {
    const real = this.realPath(folder);

    return [...this.entries]
      .filter(([path]) => path !== real && isInside(real, path))
      .map(([path, { kind }]) => [path, kind]);
  }

  realPath(given: string, linksFollowed = 0): string {
    if (linksFollowed > MOST_LINKS) {
      throw new Failure('file_access', `${given} is a loop of symlinks.`);
    }

    const path = resolvePath(given);
    if (parentOf(path) === path) return path;

    checkDepth(path);

    const folder = this.realPath(parentOf(path), linksFollowed);
    const real = resolvePath(folder, baseName(path));
    const entry = this.entries.get(real);

    return entry?.kind === 'link'
      ? this.realPath(resolvePath(folder, entry.target), linksFollowed + 1)
      : real;
  }

  private add(path: string, entry: Entry): this {
    const real = this.realPath(path);
    const folder = parentOf(real);

    if (folder !== real) {
      if (!this.entries.has(folder)) this.addFolder(folder);

      if (this.entries.get(folder)?.kind !== 'folder') {
        throw new Failure('file_access', `${path} cannot be made: ${folder} is not a folder.`);
      }
    }

    this.entries.set(real, entry);

    return this;
  }
}
