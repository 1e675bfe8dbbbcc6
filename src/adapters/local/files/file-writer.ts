// A file is written in place, since a new one in its stead would lack its hard links, access list and
// extended attributes. A record in Berth's home makes that all or nothing.
import { constants, type FileHandle, mkdir, open, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { reasonOf, Sequencer, waitAtMost, withChildAbort } from '../../../domain/base/async.js';
import { parseJson } from '../../../domain/base/text/json.js';
import { waitForLock } from '../../../domain/runtime/ownership.js';
import {
  changedMeanwhile,
  fileTooLarge,
  notAFile,
} from '../../../domain/workspace/file-failures.js';
import type { ClockPort } from '../../../ports/clock.js';
import { tryLock } from '../store/kernel-lock.js';
import { namesIn, writeAt } from '../store/private-files.js';
import { threadPool } from '../thread-pool.js';
import { codeOf, ignoreMissing, onDisk } from './disk-errors.js';
import { BEYOND_THE_END, HeldFile, isStillAt, nameFor } from './file-locks.js';
import { realPathOf } from './real-path.js';
import { isScript, removeDraft, replaceByDraft, writeDraft } from './script-draft.js';

/** Makes a file's new bytes from its old ones, which are undefined if it is absent. */
export type Revise = (old: Buffer | undefined) => Buffer;

/** Should a FIFO take the file's place, opening it must not hang. */
const READ_AND_WRITE = constants.O_RDWR | constants.O_NONBLOCK;

/** Any other program may hold a lock on the file for as long as it likes. */
const FOREIGN_LOCK_MS = 2000;

const MENDING_MS = 5000;

const COMPARED_BYTES = 4096;

/** The bytes that a write changes. If it changes the file's length, they reach to the end. */
interface Patch {
  readonly path: string;
  readonly start: number;
  /** The file's length before. Null if it is created. */
  readonly size: number | null;
  readonly old: Buffer;
  readonly fresh: Buffer;
}

function patchOf(path: string, before: Buffer | undefined, after: Buffer): Patch {
  const old = before ?? Buffer.of();
  const isSame = (from: number, to: number): boolean =>
    from >= 0 && to <= old.length && old.subarray(from, to).equals(after.subarray(from, to));

  let start = 0;
  while (isSame(start, start + COMPARED_BYTES)) start += COMPARED_BYTES;

  let end = Math.max(old.length, after.length);
  while (
    end - COMPARED_BYTES > start &&
    old.length === after.length &&
    isSame(end - COMPARED_BYTES, end)
  ) {
    end -= COMPARED_BYTES;
  }

  const size = before?.length ?? null;

  return { path, start, size, old: old.subarray(start, end), fresh: after.subarray(start, end) };
}

function sizeAfter({ size, old, fresh }: Patch): number {
  return (size ?? 0) - old.length + fresh.length;
}

/** One line of JSON, then the old bytes, then the new. */
function recordOf({ old, fresh, ...place }: Patch): Buffer {
  const header = JSON.stringify({ ...place, old: old.length, fresh: fresh.length });

  return Buffer.concat([Buffer.from(`${header}\n`), old, fresh]);
}

/** Undefined for a record that is itself torn, which means that its file was not touched. */
function patchIn(record: Buffer): Patch | undefined {
  const count = z.int().nonnegative();
  const Header = z.object({
    path: z.string(),
    start: count,
    size: count.nullable(),
    old: count,
    fresh: count,
  });

  const end = record.indexOf('\n') + 1;
  const header = Header.safeParse(parseJson(record.toString('utf8', 0, end))).data;
  if (!header || record.length !== end + header.old + header.fresh) return undefined;

  const middle = end + header.old;

  return { ...header, old: record.subarray(end, middle), fresh: record.subarray(middle) };
}

async function readAt(file: FileHandle, start: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, start);

  return buffer.subarray(0, bytesRead);
}

/** Whether the file is between the two sides of the patch. Any other text is someone's later save. */
async function isTorn(file: FileHandle, patch: Patch): Promise<boolean> {
  const { start, old, fresh } = patch;
  const { size } = await file.stat();
  const sizes = [patch.size ?? 0, sizeAfter(patch)];
  if (size < Math.min(...sizes) || size > Math.max(...sizes)) return false;

  const bytes = await readAt(file, start, Math.max(old.length, fresh.length));
  if (bytes.equals(fresh) || (patch.size !== null && bytes.equals(old))) return false;

  // After a power cut, what was not yet written can read as zeros.
  return bytes.every((byte, at) => byte === old[at] || byte === fresh[at] || byte === 0);
}

/** Gives a torn file its old bytes back. One that was being created is finished. */
async function mend(patch: Patch | undefined): Promise<void> {
  if (!patch) return;
  await removeDraft(patch.path);

  const file = await open(patch.path, READ_AND_WRITE).catch(ignoreMissing);
  if (!file) return;

  try {
    if (!(await isTorn(file, patch))) return;

    // Cutting it first frees the room that a full disk needs for the rest.
    await file.truncate(patch.size ?? 0);
    await writeAt(file, patch.start, patch.size === null ? patch.fresh : patch.old);
    await file.datasync();
  } finally {
    await file.close();
  }
}

/** Writes the user's files so that each ends up with its old bytes or its new ones. */
export class FileWriter {
  private readonly folder: string;
  private readonly recoveries = new Sequencer();

  constructor(
    home: string,
    private readonly clock: ClockPort,
  ) {
    this.folder = join(home, 'writes');
  }

  /** Mends the files that a dead process was writing. What cannot be mended now waits. */
  recover(): Promise<void> {
    return this.recoveries.run(async () => {
      for (const name of await namesIn(this.folder).catch(() => [])) {
        const record = await HeldFile.tryHold(join(this.folder, name)).catch(() => undefined);

        // Every session waits for this, so a file on a disk that hangs is left to itself.
        if (record) await waitAtMost(this.clock, MENDING_MS, this.settle(record));
      }
    });
  }

  /** Rejects as `file_changed` if the file changes between the call of `revise` and the write. */
  async write(given: string, maxBytes: number, signal: AbortSignal, revise: Revise): Promise<void> {
    const path = await threadPool.run(given, () => realPathOf(given));

    await withChildAbort(signal, (child) =>
      threadPool
        .run(path, () => this.writeRecorded(path, given, maxBytes, child.signal, revise))
        // A write that has been given up must not begin when the disk comes back.
        .finally(() => child.abort()),
    );
  }

  private async writeRecorded(
    path: string,
    given: string,
    maxBytes: number,
    signal: AbortSignal,
    revise: Revise,
  ): Promise<void> {
    const record = await onDisk(`keep a record of the write in ${this.folder}`, () =>
      HeldFile.hold(join(this.folder, nameFor(path)), this.clock, signal),
    );

    let begun: Patch | undefined;

    const keep = async (patch: Patch): Promise<void> => {
      // An empty file has nothing to lose, so an export can still leave a home that is full.
      await this.keep(record, patch).catch((error: unknown) => {
        if (patch.size) throw error;
      });
      if (signal.aborted) throw reasonOf(signal);

      begun = patch;
    };

    try {
      await mend(await this.patchKeptIn(record));

      const stats = await stat(path).catch(ignoreMissing);
      if (stats && !stats.isFile()) throw notAFile(given, stats.isDirectory() ? 'folder' : 'other');
      if (stats && stats.size > maxBytes) throw fileTooLarge(given, maxBytes);

      await (stats
        ? this.overwrite(path, revise, keep, signal)
        : this.create(patchOf(path, undefined, revise(undefined)), keep));
    } catch (error) {
      // After a conflict nothing was written, and what the file holds is not Berth's to mend.
      await (codeOf(error) === 'file_changed' ? record.remove() : this.settle(record, begun));
      throw error;
    }

    await record.remove();
  }

  private async create(patch: Patch, keep: (patch: Patch) => Promise<void>): Promise<void> {
    await keep(patch);
    await mkdir(dirname(patch.path), { recursive: true });

    const file = await open(patch.path, 'wx').catch((error: unknown) => {
      throw codeOf(error) === 'EEXIST' ? changedMeanwhile(patch.path) : error;
    });

    try {
      await writeAt(file, 0, patch.fresh);
      await file.datasync();
    } catch (error) {
      await rm(patch.path, { force: true });
      throw error;
    } finally {
      await file.close();
    }
  }

  private async overwrite(
    path: string,
    revise: Revise,
    keep: (patch: Patch) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    const file = await open(path, READ_AND_WRITE);

    try {
      await this.lock(file, signal);

      const { size, mode } = await file.stat();
      const old = await readAt(file, 0, size);
      const fresh = revise(old);
      const patch = patchOf(path, old, fresh);

      await keep(patch);

      const hasDraft = isScript(path, old) && (await writeDraft(path, file, fresh));

      // One more byte is asked for, which shows a file that has grown.
      const isUnchanged =
        (await isStillAt(path, file)) && old.equals(await readAt(file, 0, size + 1));

      if (!isUnchanged) {
        await removeDraft(path);
        throw changedMeanwhile(path);
      }

      if (hasDraft && (await replaceByDraft(path))) return;

      await writeAt(file, patch.start, patch.fresh);
      if (sizeAfter(patch) < size) await file.truncate(sizeAfter(patch));

      // The system takes the set-id bits from a file that is written.
      if (mode & 0o6000) await file.chmod(mode).catch(() => undefined);
      await file.datasync();
    } finally {
      await file.close();
    }
  }

  /** Keeps out a Berth that has another home or name for the file, where the disk has locks. */
  private async lock(file: FileHandle, signal: AbortSignal): Promise<void> {
    const attempt = async (): Promise<true | undefined> =>
      (await tryLock(file.fd, BEYOND_THE_END)) || undefined;

    await waitForLock(attempt, this.clock, FOREIGN_LOCK_MS, signal).catch(() => undefined);
  }

  private keep({ handle }: HeldFile, patch: Patch): Promise<void> {
    return onDisk(`keep a record of the write in ${this.folder}`, async () => {
      await handle.truncate();
      await writeAt(handle, 0, recordOf(patch));
      await handle.datasync();
    });
  }

  private async patchKeptIn({ handle }: HeldFile): Promise<Patch | undefined> {
    const { size } = await handle.stat();

    return size > 0 ? patchIn(await readAt(handle, 0, size)) : undefined;
  }

  /** The record goes only once its file is whole. */
  private async settle(record: HeldFile, patch?: Patch): Promise<void> {
    try {
      await mend(patch ?? (await this.patchKeptIn(record)));
      await record.remove();
    } catch {
      await record.handle.close();
    }
  }
}
