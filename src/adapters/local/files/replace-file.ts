import type { Stats } from 'node:fs';
import { access, constants, mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { reasonOf } from '../../../domain/async/abort.js';
import { ignoreMissing } from './disk-errors.js';
import { realPathOf } from './real-path.js';

const PERMISSION_BITS = 0o7777;

async function writeDraft(path: string, bytes: Buffer, model: Stats | undefined): Promise<void> {
  const handle = await open(path, 'wx', model ? 0o600 : 0o666);

  try {
    await handle.writeFile(bytes);

    if (model) {
      // Only some users may give a file away, and only some disks have modes.
      await handle.chown(model.uid, model.gid).catch(() => undefined);
      await handle.chmod(model.mode & PERMISSION_BITS).catch(() => undefined);
    }

    await handle.datasync();
  } finally {
    await handle.close();
  }
}

/** Swaps in the new bytes all at once, keeping the file's mode, its owner and symlinks to it. */
export async function replaceFile(path: string, bytes: Buffer, signal: AbortSignal): Promise<void> {
  const target = await realPathOf(path);
  const existing = await stat(target).catch(ignoreMissing);

  // Renaming would replace even a file that is marked read-only.
  if (existing) await access(target, constants.W_OK);
  else await mkdir(dirname(target), { recursive: true });

  const draft = join(dirname(target), `.berth-${crypto.randomUUID()}.tmp`);

  try {
    await writeDraft(draft, bytes, existing);
    if (signal.aborted) throw reasonOf(signal);

    await rename(draft, target);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => undefined);

    throw error;
  }
}
