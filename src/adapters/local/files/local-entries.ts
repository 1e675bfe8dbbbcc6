import type { Stats } from 'node:fs';
import { chmod, lstat, mkdir, readdir, readlink, rmdir, symlink, unlink } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { MIB } from '../../../domain/base/limits.js';
import { isSameContent } from '../../../domain/workspace/disk-entry.js';
import { changedMeanwhile, fileTooLarge } from '../../../domain/workspace/file-failures.js';
import { looksBinary } from '../../../domain/workspace/file-type.js';
import type { DiskEntriesPort, DiskEntry } from '../../../ports/disk-entries.js';
import type { SavedText } from '../../../ports/local-disk.js';
import { ignoreMissing, onDisk, onPath } from './disk-errors.js';
import { decode, encodeOver } from './encoding.js';
import type { FileWriter } from './file-writer.js';
import { RegularFile } from './regular-file.js';

/** Far more than an edit or a checkpoint handles, so such a file is somebody else's work. */
const LARGEST_BYTES = 256 * MIB;

const OWNER_WRITES = 0o200;

function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Whether a link or a file stands where the path needs a folder. */
async function isBlocked(path: string): Promise<boolean> {
  const folder = dirname(path);
  if (folder === path) return false;

  const stats = await lstat(folder).catch(ignoreMissing);

  return stats?.isDirectory() === false || isBlocked(folder);
}

function lookAt(path: string): Promise<Stats | undefined> {
  return onPath('read', path, async () =>
    (await isBlocked(path)) ? undefined : lstat(path).catch(ignoreMissing),
  );
}

/** Resolves to whether the folder held nothing but folders, and so is gone. */
async function removeEmptyTree(folder: string): Promise<boolean> {
  for (const entry of await readdir(folder, { withFileTypes: true })) {
    if (!entry.isDirectory() || !(await removeEmptyTree(join(folder, entry.name)))) return false;
  }

  await rmdir(folder);

  return true;
}

export class LocalEntries implements DiskEntriesPort {
  constructor(private readonly writer: FileWriter) {}

  async read(path: string): Promise<DiskEntry | undefined> {
    const stats = await lookAt(path);

    if (stats?.isSymbolicLink()) {
      return { isLink: true, bytes: await onPath('read', path, () => readlink(path, 'buffer')) };
    }

    if (!stats?.isFile()) return undefined;
    if (stats.size > LARGEST_BYTES) throw fileTooLarge(path, LARGEST_BYTES);

    const bytes = await RegularFile.use(path, (file) => file.start());
    const isFixed = stats.nlink > 1 || (stats.mode & OWNER_WRITES) === 0;

    return bytes && { bytes, isLink: false, permissions: stats.mode & 0o7777, isFixed };
  }

  makeRoom(path: string): Promise<void> {
    return onPath('create', path, async () => {
      if (await isBlocked(path)) throw changedMeanwhile(path);

      const stats = await lstat(path).catch(ignoreMissing);
      const isFree = !stats || (stats.isDirectory() && (await removeEmptyTree(path)));
      if (!isFree) throw changedMeanwhile(path);

      await mkdir(dirname(path), { recursive: true });
    });
  }

  async replace(
    path: string,
    before: DiskEntry | undefined,
    after: DiskEntry | undefined,
    signal: AbortSignal,
  ): Promise<void> {
    const found = await this.read(path);

    if (!isSameContent(found, before)) throw changedMeanwhile(path);
    signal.throwIfAborted();

    // Writing in place keeps a file's owner and attributes.
    const staysInPlace =
      found?.isLink === false &&
      after?.permissions !== undefined &&
      (!found.isFixed || isSameContent(found, after));

    if (before && !staysInPlace) await onPath('delete', path, () => unlink(path));
    if (after) await this.write(path, staysInPlace ? before : undefined, after, signal);
  }

  removeFolder(path: string, madeSince: number): Promise<boolean> {
    return onPath('delete', path, async () => {
      const { birthtimeMs } = await lstat(path);
      if ((birthtimeMs > 0 && birthtimeMs < madeSince) || (await isBlocked(path))) return false;

      await rmdir(path);

      return true;
    }).catch(() => false);
  }

  decode(bytes: Uint8Array, encoding?: string): SavedText | undefined {
    const saved = decode(asBuffer(bytes), encoding);

    return looksBinary(saved.text) ? undefined : saved;
  }

  encode(path: string, old: Uint8Array, text: string, encoding?: string): Uint8Array {
    return encodeOver(path, asBuffer(old), text, encoding);
  }

  private async write(
    path: string,
    before: DiskEntry | undefined,
    after: DiskEntry,
    signal: AbortSignal,
  ): Promise<void> {
    const { permissions, isLink } = after;
    const bytes = asBuffer(after.bytes);

    const revise = (old: Buffer | undefined): Buffer => {
      if (!isSameContent(old && { bytes: old, isLink }, before)) throw changedMeanwhile(path);

      return bytes;
    };

    if (!before) await this.makeRoom(path);

    if (isLink) {
      await onPath('create', path, () => symlink(bytes, path));
    } else if (!isSameContent(before, after)) {
      await onDisk(`write ${path}`, () => this.writer.write(path, LARGEST_BYTES, signal, revise));
    }

    if (permissions !== undefined && (!before || permissions !== before.permissions)) {
      await onPath('set the mode of', path, () => chmod(path, permissions));
    }
  }
}
