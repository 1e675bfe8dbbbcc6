// Turns a view into the arguments of bubblewrap.
import { symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { quoteWord } from '../../../domain/base/text/format.js';
import type { Environment } from '../../../ports/configuration.js';
import { bytesOf, entryAt } from './disk.js';
import { isRealAndWritable, type Mount, type View } from './view.js';

/** The kernel lets root change the whole machine through these, even without any capability. */
const KERNEL_SETTINGS = ['/proc/sys', '/proc/sysrq-trigger', '/proc/irq', '/proc/bus'];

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
  const pinned = view.foldersToMountsIn(root).flatMap((folder) => ['--tmpfs', folder]);

  return pinned.length === 0 ? [] : [...mountArguments(root), ...pinned];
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

/** A line of shell. Bubblewrap would make an empty file in place of one that has just gone. */
export function presenceCheck(view: View): string {
  const paths = view.mounts
    .filter(({ path }) => isRealAndWritable(view.around(path)))
    .map(({ path }) => quoteWord(path));
  const refuse = `printf 'Nothing was run: %s has just been removed. Try again.\\n' "$file" >&2; exit 1`;

  return `for file in ${paths.join(' ')}; do [ -e "$file" ] || { ${refuse}; }; done`;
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
    ...KERNEL_SETTINGS.flatMap((path) => ['--ro-bind-try', path, path]),
    ...mounts.flatMap((mount) => [
      ...(isRealAndWritable(mount) ? pinArguments(mount, view) : []),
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
