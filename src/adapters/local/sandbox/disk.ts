// Quick looks at the disk. Every command takes thousands, for which the thread pool is too slow.
import {
  type Dirent,
  lstatSync,
  readdirSync,
  readFileSync,
  realpathSync,
  type Stats,
} from 'node:fs';
import { dirname } from 'node:path';

// A name need not be UTF-8. The bytes of such a one are held as lone surrogates.

const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export function bytesOf(text: string): Buffer {
  const parts = text.split(ESCAPED_BYTE);

  return Buffer.concat(
    parts.map((part, index) => Buffer.from(part, index % 2 ? 'latin1' : 'utf8')),
  );
}

export function onDisk(path: string): string | Buffer {
  return path.isWellFormed() ? path : bytesOf(path);
}

export function entriesIn(folder: string): Dirent[] {
  const entries = readdirSync(onDisk(folder), { withFileTypes: true });
  if (!entries.some(({ name }) => name.includes('\ufffd'))) return entries;

  return readdirSync(onDisk(folder), { withFileTypes: true, encoding: 'latin1' }).map((entry) => {
    const name = Buffer.from(entry.name, 'latin1').toString();
    const escape = (byte: string): string => String.fromCharCode(0xdc00 + byte.charCodeAt(0));

    entry.name = name.includes('\ufffd') ? entry.name.replace(/[\x80-\xff]/g, escape) : name;

    return entry;
  });
}

/** None if it cannot be read. */
export function namesIn(folder: string): string[] {
  try {
    return entriesIn(folder).map(({ name }) => name);
  } catch {
    return [];
  }
}

/** What is at the path itself. Undefined if nothing can be seen there. */
export function entryAt(path: string): Stats | undefined {
  try {
    return lstatSync(onDisk(path), { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

/** Undefined unless the path leads to something. */
export function realPath(path: string): string | undefined {
  const entry = entryAt(path);
  if (!path.isWellFormed() && !entry?.isSymbolicLink()) return entry && path;

  try {
    return entry && realpathSync.native(onDisk(path));
  } catch {
    return undefined;
  }
}

/** Empty if it cannot be read. */
export function textOf(path: string): string {
  try {
    return readFileSync(onDisk(path), 'utf8');
  } catch {
    return '';
  }
}

/** For paths that are absolute and in their plainest form. */
export function holds(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? folder : `${folder}/`);
}

/** The nearest first. */
export function* foldersAbove(path: string): Iterable<string> {
  for (let folder = path; folder !== '/';) yield (folder = dirname(folder));
}

export function firstLinkIn(path: string): string | undefined {
  return [path, ...foldersAbove(path)].reverse().find((each) => entryAt(each)?.isSymbolicLink());
}
