import type { DiskEntry } from '../../ports/disk-entries.js';
import type { FileVersion } from '../base/events/file-change.js';

export function isLink({ mode }: FileVersion): boolean {
  return (mode & 0o170000) === 0o120000;
}

export function permissionsOf(version: FileVersion | null): number | undefined {
  return version && !isLink(version) ? version.mode & 0o7777 : undefined;
}

/** Whether the two differ in nothing but permissions. Undefined stands for no file. */
export function isSameContent(a: DiskEntry | undefined, b: DiskEntry | undefined): boolean {
  if (!a || !b) return a === b;

  const [left, right] = [a.bytes, b.bytes];
  if (a.isLink !== b.isLink || left.length !== right.length) return false;

  let same = 0;
  while (same < left.length && left[same] === right[same]) same += 1;

  return same === left.length;
}
