// Turns a view into the arguments of bubblewrap.
import { symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import type { Environment } from '../../../ports/configuration.js';
import { bytesOf, entryAt, foldersAbove, holds } from './disk.js';
import type { Mount, View } from './view.js';

function mountArguments({ path, reach, isFolder, source = path }: Mount): string[] {
  if (reach !== 'none') return [reach === 'write' ? '--bind' : '--ro-bind', source, path];

  // A device is passed over by tools that look for a file, and cannot be opened by the others.
  return isFolder ? ['--perms', '0555', '--tmpfs', path] : ['--ro-bind', '/dev/null', path];
}

/**
 * A folder cannot be renamed while it has a mount on it, even one that a later mount covers. So
 * nothing hidden or protected can be moved to a name that no rule knows.
 */
function pinArguments(root: Mount, view: View): string[] {
  const pinned = view.mounts
    .filter(({ path }) => view.around(path) === root)
    .flatMap(({ path }) => [...foldersAbove(path)])
    .filter((folder) => folder !== root.path && holds(root.path, folder));
  if (pinned.length === 0) return [];

  const deepestFirst = [...new Set(pinned)].sort((a, b) => b.length - a.length);

  return [...mountArguments(root), ...deepestFirst.flatMap((folder) => ['--tmpfs', folder])];
}

function linkArguments(view: View): string[] {
  return [...view.links].flatMap(([path, target]) => {
    const temporary = view.around(path)?.source;
    if (temporary === undefined) return ['--symlink', target, path];

    // This folder outlives the command, and older versions refuse a link that is there already.
    const kept = join(temporary, basename(path));
    if (!entryAt(kept)) symlinkSync(target, kept);

    return [];
  });
}

/** What bubblewrap reads from its `--args`, which keeps the variables out of the process table. */
export function bubblewrapArguments(view: View, variables: Environment, cwd: string): Buffer {
  const { mounts } = view;
  const paths = [...mounts.map(({ path }) => path), ...view.links.keys()];

  // The folders that bubblewrap makes on the way to a deeper mount would swallow what is written.
  const sealed = new Set(paths.map((path) => view.around(path)));

  const words = [
    ...['--unshare-user', '--cap-drop', 'ALL', '--new-session'],
    ...['--ro-bind', '/', '/', '--bind', '/proc', '/proc', '--dev', '/dev'],
    ...mounts.flatMap((mount) => [
      ...(mount.reach === 'write' && !mount.source ? pinArguments(mount, view) : []),
      ...mountArguments(mount),
    ]),
    ...linkArguments(view),
    ...[...sealed].flatMap((mount) =>
      mount?.reach === 'none' ? ['--remount-ro', mount.path] : [],
    ),
    ...['--chdir', cwd, '--clearenv'],
    ...Object.entries(variables).flatMap(([name, value = '']) => ['--setenv', name, value]),
  ];

  return bytesOf(`${words.join('\0')}\0`);
}
