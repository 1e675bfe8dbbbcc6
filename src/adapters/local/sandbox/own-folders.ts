// What the sandbox keeps in Berth's home.
import { createHash } from 'node:crypto';
import { mkdir, mkdtemp, realpath, stat, utimes } from 'node:fs/promises';
import { join } from 'node:path';
import { makePrivateFolder, namesIn } from '../store/private-files.js';
import { entryAt } from './disk.js';
import { removeTree } from './remove-tree.js';

const KEPT_MS = 30 * 24 * 60 * 60 * 1000;

/** Real paths. */
export interface OwnFolders {
  readonly home: string;
  /** For launchers and stand-ins, until the session ends. */
  readonly session: string;
  /** In `session`. */
  readonly temporary: string;
  /** One project's, so that it cannot spoil what another builds with. */
  readonly caches: string;
  readonly setAside: string;
}

async function removeUnused(parent: string, now: number): Promise<void> {
  for (const name of await namesIn(parent)) {
    const { mtimeMs } = await stat(join(parent, name));

    if (now - mtimeMs > KEPT_MS) await removeTree(join(parent, name));
  }
}

/** The user may delete them at any time. */
export async function restoreOwnFolders({ temporary, caches }: OwnFolders): Promise<void> {
  for (const folder of [temporary, caches]) if (!entryAt(folder)) await makePrivateFolder(folder);
}

export async function makeOwnFolders(
  given: string,
  project: string,
  now: number,
): Promise<OwnFolders> {
  await makePrivateFolder(join(given, 'sandbox', 'sessions'));

  const home = await realpath(given);
  const top = join(home, 'sandbox');
  const caches = join(
    top,
    'caches',
    createHash('sha256').update(project).digest('hex').slice(0, 16),
  );

  await makePrivateFolder(caches);
  await utimes(caches, now / 1000, now / 1000);

  const session = await mkdtemp(join(top, 'sessions/'));
  const temporary = join(session, 'tmp');

  await mkdir(temporary);

  for (const name of ['sessions', 'caches', 'set-aside']) {
    void removeUnused(join(top, name), now).catch(() => undefined);
  }

  return { home, session, temporary, caches, setAside: join(top, 'set-aside') };
}
