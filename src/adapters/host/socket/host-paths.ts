import { createHash, randomUUID } from 'node:crypto';
import type { Stats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { Failure, messageOf } from '../../../domain/base/failure.js';

/** macOS has room for 104 bytes with the terminator, and Linux for 108. */
const SOCKET_PATH_BYTES = 103;
const OTHERS = 0o077;

const NotFound = z.object({ code: z.enum(['ENOENT', 'ENOTDIR']) });

export interface HeldLock {
  release(): Promise<void>;
}

/** Locks that the kernel releases when their process dies. */
export interface Locks {
  tryAcquire(path: string): Promise<HeldLock | undefined>;

  holderOf(path: string): Promise<number | undefined>;
}

function unsafe(path: string, problem: string): Failure {
  return new Failure(
    'host_unsafe',
    `The shared host does not use ${path}, because ${problem}. Remove it, or leave out --shared.`,
  );
}

async function statsOf(path: string): Promise<Stats | undefined> {
  try {
    return await fs.lstat(path);
  } catch (error) {
    if (NotFound.safeParse(error).success) return undefined;

    throw error;
  }
}

export function exists(path: string): Promise<boolean> {
  return fs.access(path).then(
    () => true,
    () => false,
  );
}

/** Throws unless it is this user's alone. Returns whether it exists. */
async function checkPrivate(path: string, kind: 'folder' | 'socket'): Promise<boolean> {
  const stats = await statsOf(path);
  if (!stats) return false;

  if (stats.uid !== process.getuid?.()) throw unsafe(path, 'it belongs to another user');
  if (kind === 'folder' && !stats.isDirectory()) throw unsafe(path, 'it is no real folder');

  // Anything else in a socket's place is a leftover, which the next host removes.
  if (kind === 'socket' && !stats.isSocket()) return false;
  if (stats.mode & OTHERS) throw unsafe(path, 'other users have access to it');

  return true;
}

async function makeFolder(path: string): Promise<void> {
  try {
    await fs.mkdir(path, { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new Failure(
      'storage',
      `The shared host cannot make its folder: ${messageOf(error)}. Check BERTH_HOME.`,
    );
  }
}

/** Where the host of one home is found, with the checks that keep it to its user. */
export class HostPaths {
  /** Held by the host for as long as it lives. */
  readonly hostLock: string;
  /** Held by the one client that is starting a host. */
  readonly startLock: string;

  private readonly folder: string;
  private readonly pipeFile: string;

  constructor(readonly home: string) {
    this.folder = join(home, 'host');
    this.hostLock = join(this.folder, 'host.lock');
    this.startLock = join(this.folder, 'start.lock');
    this.pipeFile = join(this.folder, 'pipe');
  }

  /** Where a host has listened, though it may have died since. */
  async address(): Promise<string | undefined> {
    if (process.platform === 'win32') {
      return (await exists(this.pipeFile)) ? fs.readFile(this.pipeFile, 'utf8') : undefined;
    }

    if (!(await checkPrivate(this.folder, 'folder'))) return undefined;

    const path = await this.socketPath();
    if (!(await checkPrivate(dirname(path), 'folder'))) return undefined;

    return (await checkPrivate(path, 'socket')) ? path : undefined;
  }

  prepare(): Promise<void> {
    return makeFolder(this.folder);
  }

  /** Clears the way for the holder of the host lock to listen, and returns where. */
  async claim(): Promise<string> {
    if (process.platform === 'win32') {
      // All users share the names of pipes, so this one must not be known before it is taken.
      const name = `\\\\.\\pipe\\berth-${randomUUID()}`;

      await fs.writeFile(this.pipeFile, name);

      return name;
    }

    await checkPrivate(this.folder, 'folder');

    const path = await this.socketPath();

    await makeFolder(dirname(path));
    await checkPrivate(dirname(path), 'folder');
    await fs.rm(path, { force: true, recursive: true });

    return path;
  }

  /** The same for every client, however it spells the home and whatever its `TMPDIR`. */
  private async socketPath(): Promise<string> {
    const folder = await fs.realpath(this.folder);
    const path = join(folder, 'host.sock');
    if (Buffer.byteLength(path) <= SOCKET_PATH_BYTES) return path;

    const name = createHash('sha256').update(folder).digest('hex').slice(0, 32);

    return `/tmp/berth-${process.getuid?.() ?? 0}/${name}.sock`;
  }
}
