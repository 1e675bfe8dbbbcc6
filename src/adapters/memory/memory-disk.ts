import picomatch from 'picomatch';
import { abortable } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { fileTooLarge } from '../../domain/workspace/file-failures.js';
import { imageTypeOf, looksBinary } from '../../domain/workspace/file-type.js';
import { toLf, withoutMark } from '../../domain/workspace/line-endings.js';
import { baseName, namesBelow, parentOf, resolvePath } from '../../domain/workspace/paths.js';
import type {
  EntryKind,
  Image,
  LocalDiskPort,
  SavedText,
  SearchMatch,
  SearchQuery,
} from '../../ports/local-disk.js';
import { MemoryTree, type FileContent } from './memory-tree.js';

/** Answers, and fails, only after the caller has gone on, as a disk does. */
function later<T>(answer: () => T): Promise<T> {
  return Promise.resolve().then(answer);
}

function compile(pattern: string): RegExp {
  try {
    return pattern.startsWith('(?i)') ? new RegExp(pattern.slice(4), 'i') : new RegExp(pattern);
  } catch (error) {
    throw new Failure('invalid_input', `The pattern is not valid: ${messageOf(error)}`);
  }
}

function matchingLines(
  path: string,
  content: string,
  pattern: RegExp,
  context: number,
): SearchMatch[] {
  const lines = content.replace(/\n$/, '').split('\n');
  const columns = lines.map((text) => text.search(pattern));

  return lines.flatMap((text, index): SearchMatch[] => {
    const [line, column = -1] = [index + 1, columns[index]];
    if (column >= 0) return [{ path, line, text, column }];

    const nearby = columns.slice(Math.max(0, index - context), line + context);

    return nearby.some((each) => each >= 0) ? [{ path, line, text, kind: 'context' }] : [];
  });
}

/**
 * A disk in memory. Its `.gitignore` files may hold plain globs, and its patterns are JavaScript's,
 * for one line at a time.
 */
export class MemoryDisk implements LocalDiskPort {
  readonly tree: MemoryTree;

  /** Takes a tree to share, or contents by absolute path. */
  constructor(files: MemoryTree | Readonly<Record<string, FileContent>> = {}) {
    this.tree = files instanceof MemoryTree ? files : new MemoryTree(files);
  }

  kindOf(path: string): Promise<EntryKind | undefined> {
    return later(() => this.tree.find(path)?.kind).catch(() => undefined);
  }

  realPath(path: string): Promise<string> {
    return later(() => this.tree.realPath(path));
  }

  list(folder: string): Promise<readonly string[]> {
    return later(() =>
      this.tree
        .below(folder)
        .filter(([path]) => parentOf(path) === this.tree.realPath(folder))
        .map(([path]) => baseName(path))
        .sort(),
    );
  }

  readDocument(path: string, maxBytes: number): ReturnType<LocalDiskPort['readDocument']> {
    return later(() => {
      const content = this.tree.content(path);
      if (content === undefined) return undefined;

      const bytes = Buffer.from(content);
      const text = new TextDecoder().decode(bytes.subarray(0, maxBytes), { stream: true });

      return { text: toLf(text), truncated: bytes.length > maxBytes };
    });
  }

  readSaved(path: string, maxBytes: number): Promise<SavedText | undefined> {
    return later(() => {
      const saved = this.tree.text(path);
      if (saved && Buffer.byteLength(saved.text) > maxBytes) throw fileTooLarge(path, maxBytes);

      return saved;
    });
  }

  readImage(path: string, maxBytes: number): Promise<Image | undefined> {
    return later(() => {
      const bytes = Buffer.from(this.tree.content(path) ?? '');
      const mimeType = imageTypeOf(bytes);

      if (!mimeType) return undefined;
      if (bytes.length > maxBytes) throw fileTooLarge(path, maxBytes);

      return { mimeType, data: bytes.toString('base64') };
    });
  }

  readBytes(path: string, maxBytes: number): Promise<Uint8Array | undefined> {
    return later(() => {
      const content = this.tree.content(path);
      const bytes = content === undefined ? undefined : Buffer.from(content);
      if (bytes && bytes.length > maxBytes) throw fileTooLarge(path, maxBytes);

      return bytes;
    });
  }

  remove(path: string): Promise<void> {
    return later(() => this.tree.remove(path));
  }

  async *walk(
    folder: string,
    signal: AbortSignal,
    { includeIgnored = false } = {},
  ): AsyncIterable<readonly string[]> {
    yield await abortable(
      later(() => this.filesBelow(folder, includeIgnored)),
      signal,
    );
  }

  async *search(query: SearchQuery, signal: AbortSignal): AsyncIterable<readonly SearchMatch[]> {
    const pattern = compile(query.pattern);
    const isFile = (await abortable(this.kindOf(query.path), signal)) === 'file';

    for (const path of isFile ? [query.path] : this.filesBelow(query.path, query.includeIgnored)) {
      const content = this.tree.content(path) ?? '';
      const text = toLf(withoutMark(Buffer.from(content).toString()));

      if (typeof content === 'string' && !looksBinary(content)) {
        yield matchingLines(path, text, pattern, query.context ?? 0);
      } else if (query.includeBinary && pattern.test(text)) {
        yield [{ path, line: 0, text: '', kind: 'binary' }];
      }
    }
  }

  private filesBelow(folder: string, includeIgnored = false): string[] {
    const real = this.tree.realPath(folder);

    return this.tree
      .below(folder)
      .filter(([path, kind]) => kind === 'file' && !this.isIgnored(path, includeIgnored))
      .map(([path]) => resolvePath(folder, namesBelow(real, path)?.join('/')));
  }

  private isIgnored(file: string, onlyGit: boolean): boolean {
    for (let path = file; parentOf(path) !== path; path = parentOf(path)) {
      const folder = parentOf(path);
      const relative = namesBelow(folder, file)?.join('/') ?? '';
      const rules = this.tree.text(resolvePath(folder, '.gitignore'))?.text ?? '';

      const globs = ['.git', ...(onlyGit ? [] : toLf(rules).split('\n'))]
        .filter((rule) => /^[^#!\s]/.test(rule))
        .map((rule) => rule.replace(/\/$/, ''))
        .map((rule) => (rule.includes('/') ? rule.replace(/^\//, '') : `**/${rule}`))
        .flatMap((glob) => [glob, `${glob}/**`]);

      if (picomatch.isMatch(relative, globs, { dot: true })) return true;
    }

    return false;
  }
}
