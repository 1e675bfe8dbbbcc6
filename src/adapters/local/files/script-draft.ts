// A shell reads its script as it goes, so one that is rewritten in place runs whatever then lies at
// its offset. A script is therefore replaced by a draft, where that can be given all that it had.
import type { Stats } from 'node:fs';
import { type FileHandle, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { nameFor } from './file-locks.js';

function draftPathOf(path: string): string {
  return join(dirname(path), `.berth-${nameFor(path)}.tmp`);
}

export function isScript(path: string, bytes: Buffer): boolean {
  return bytes.toString('latin1', 0, 2) === '#!' || /\.(?:ba|z|k)?sh$/.test(path);
}

async function copyMetadata(from: FileHandle, to: FileHandle, stats: Stats): Promise<void> {
  // On Linux an access list is an extended attribute.
  const { default: attributes } = await import('fs-native-extensions');
  const names = await attributes.listAttrs(from.fd);

  await to.chown(stats.uid, stats.gid);
  await to.chmod(stats.mode);

  for (const name of names) {
    await attributes.setAttr(to.fd, name, await attributes.getAttr(from.fd, name));
  }

  const gained = (await attributes.listAttrs(to.fd)).filter((name) => !names.includes(name));
  if (gained.length > 0) throw new Error('The draft has inherited an access list.');
}

/** Resolves to whether a draft now stands beside the file, with these bytes and all else of it. */
export async function writeDraft(path: string, file: FileHandle, bytes: Buffer): Promise<boolean> {
  const stats = await file.stat();
  if (process.platform === 'win32' || stats.nlink > 1) return false;

  try {
    const draft = await open(draftPathOf(path), 'wx', 0o600);

    try {
      await draft.writeFile(bytes);
      await copyMetadata(file, draft, stats);
      await draft.datasync();
    } finally {
      await draft.close();
    }

    return true;
  } catch {
    await removeDraft(path);

    return false;
  }
}

/** False if that cannot be done, as with a file that is mounted by itself. */
export function replaceByDraft(path: string): Promise<boolean> {
  return rename(draftPathOf(path), path).then(
    () => true,
    () => removeDraft(path).then(() => false),
  );
}

export function removeDraft(path: string): Promise<void> {
  return rm(draftPathOf(path), { force: true }).catch(() => undefined);
}
