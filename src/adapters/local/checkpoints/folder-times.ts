import { lstatSync, readdirSync } from 'node:fs';
import { join } from 'node:path';

/** More are not worth looking at one by one. */
const MOST_FOLDERS = 500;

/** Git, and some disks, may see no difference between two times that are this close. */
export const COARSE_MS = 2000;

/** The same for the other disks, whose clock also lags by less than this. */
export const FINE_MS = 20;

/** A write in the same instant as the last one would leave the time as it was. */
export function isSettled(changedAt: number, seenAt: number): boolean {
  return seenAt - changedAt > (changedAt % 1000 === 0 ? COARSE_MS : FINE_MS);
}

function changeTimeOf(path: string): number {
  return lstatSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
}

/**
 * Returns a test of whether Git would still list the names that it did at `listedAt`, which it
 * does until a folder or a `.gitignore` changes. So most commands in a small project start no Git.
 */
export function listingTest(
  root: string,
  listedAt: number,
  skipped: ReadonlySet<string>,
): () => boolean {
  const times = new Map<string, number>();
  const folders = [''];

  try {
    for (const folder of folders) {
      for (const path of [join(root, folder), join(root, folder, '.gitignore')]) {
        const time = changeTimeOf(path);
        if (!isSettled(time, listedAt)) return () => false;

        times.set(path, time);
      }

      for (const entry of readdirSync(join(root, folder), { withFileTypes: true })) {
        const name = `${folder}${entry.name}/`;

        if (entry.isDirectory() && entry.name !== '.git' && !skipped.has(name)) folders.push(name);
      }

      if (folders.length > MOST_FOLDERS) return () => false;
    }
  } catch {
    return () => false;
  }

  return () => {
    try {
      return [...times].every(([path, time]) => changeTimeOf(path) === time);
    } catch {
      return false;
    }
  };
}
