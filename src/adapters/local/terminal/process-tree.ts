import { ChildProcess } from 'node:child_process';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { readdirSync, readFileSync } from 'node:fs';
import treeKill from 'tree-kill';
import { waitAtMost } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { objectOf } from '../../../domain/base/text/json.js';
import type { ClockPort } from '../../../ports/clock.js';
import { NO_DESCRIPTOR } from '../files/disk-errors.js';

const CHECK_MS = 15;

export interface TreeRoots {
  /** Shells, each of which started a session and a process group under its own id. */
  readonly leaders: readonly number[];
  /** Text in the environment of all that they started. It finds those that left as daemons. */
  readonly mark: string;
  /** When the first shell started, as in `ProcessEntry`. Undefined without a process table. */
  readonly since: number | undefined;
}

// Linux's list of processes. It is read synchronously, so that it also serves while exiting.

interface ProcessEntry {
  readonly pid: number;
  readonly parent: number;
  readonly group: number;
  readonly session: number;
  /** In clock ticks since boot. It tells a process from a later one with the same id. */
  readonly startedAt: number;
  readonly isZombie: boolean;
}

function readProcessFile(pid: number, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

export function readProcess(pid: number): ProcessEntry | undefined {
  const stat = process.platform === 'linux' ? readProcessFile(pid, 'stat') : '';
  if (stat === '') return undefined;

  // The fields follow the program's name, which may itself hold spaces and brackets.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');

  return {
    pid,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    session: Number(fields[3]),
    startedAt: Number(fields[19]),
    isZombie: fields[0] === 'Z',
  };
}

/** Every live process, or none on a system without `/proc`. */
function readProcesses(): ProcessEntry[] {
  if (!readProcess(process.pid)) return [];

  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => readProcess(Number(name)) ?? [])
    .filter((entry) => !entry.isZombie);
}

function isAlive({ pid, startedAt }: ProcessEntry): boolean {
  const now = readProcess(pid);

  return now?.startedAt === startedAt && !now.isZombie;
}

function carriesMark({ pid }: ProcessEntry, mark: string): boolean {
  return readProcessFile(pid, 'environ').includes(mark);
}

/** Whether the signal reached a process. Signal 0 only asks. */
function signalProcess(pid: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(pid, signal);
  } catch {
    // It has ended, or belongs to another user now.
    return false;
  }
}

/** Signals the process group that `leader` started. Windows has no such groups. */
export function signalGroup(leader: number, signal: NodeJS.Signals | 0): boolean {
  return signalProcess(process.platform === 'win32' ? leader : -leader, signal);
}

/** Everything that some commands started, wherever it has gone since. */
export class ProcessTree {
  private members: readonly ProcessEntry[] = [];

  constructor(private readonly roots: TreeRoots) {}

  /** Asks every process to end, and after `graceMs` ends those that have not. */
  async end(clock: ClockPort, graceMs: number): Promise<void> {
    for (const signal of ['SIGTERM', 'SIGKILL'] as const) {
      const deadline = clock.now() + graceMs;

      if (this.roots.since === undefined) await waitAtMost(clock, graceMs, this.walk(signal));
      this.signal(signal);

      while (this.hasSurvivors() && clock.now() < deadline) {
        await new Promise<void>((resolve) => clock.schedule(CHECK_MS, resolve));
      }
    }
  }

  /** Signals each process once. Members are found first, while their parents still live. */
  signal(signal: NodeJS.Signals): void {
    const { leaders, since } = this.roots;

    if (since !== undefined) this.members = this.findMembers(since);
    for (const leader of leaders) signalGroup(leader, signal);

    for (const { pid, group } of this.members) {
      if (!leaders.includes(group)) signalProcess(pid, signal);
    }
  }

  private hasSurvivors(): boolean {
    const { leaders, since } = this.roots;

    return since === undefined
      ? leaders.some((leader) => signalGroup(leader, 0))
      : this.members.some(isAlive);
  }

  private findMembers(since: number): ProcessEntry[] {
    const { leaders, mark } = this.roots;
    const known = new Set(this.members.filter(isAlive).map(({ pid }) => pid));
    const candidates = readProcesses().filter(({ startedAt }) => startedAt >= since);

    const members = new Set(
      candidates.filter(
        (entry) =>
          known.has(entry.pid) || leaders.includes(entry.session) || carriesMark(entry, mark),
      ),
    );

    // A set's iteration also visits what is added on the way, so this reaches every depth.
    for (const { pid } of members) {
      for (const entry of candidates) if (entry.parent === pid) members.add(entry);
    }

    return [...members];
  }

  /** macOS and Windows have no process table to read, so the system's own tools walk the tree. */
  private walk(signal: NodeJS.Signals): Promise<unknown> {
    const living = this.roots.leaders.filter((leader) => signalProcess(leader, 0));

    return Promise.all(
      living.map(
        (leader) => new Promise((resolve) => spawnSafely(() => treeKill(leader, signal, resolve))),
      ),
    );
  }
}

/**
 * Without a free descriptor a child gets no pipes. Libraries then throw before they listen to it,
 * and its error would end the whole process.
 */
export function spawnSafely<T>(start: () => T): T {
  const children: ChildProcess[] = [];

  const listen = (message: unknown): void => {
    const { process: child } = objectOf(message);

    if (child instanceof ChildProcess) children.push(child.on('error', () => undefined));
  };

  subscribe('child_process', listen);

  try {
    return start();
  } catch (error) {
    if (children.length === 0) throw error;

    throw new Failure('terminal_failed', `Could not start a process: ${NO_DESCRIPTOR}.`, {
      cause: error,
    });
  } finally {
    unsubscribe('child_process', listen);
  }
}

// One listener serves all sessions, since Node warns about more than ten.
const exitActions = new Set<() => void>();

function runExitActions(): void {
  for (const action of exitActions) action();
}

/** Runs a synchronous last resort if the process exits. Returns how to call it off. */
export function onProcessExit(action: () => void): () => void {
  if (exitActions.size === 0) process.on('exit', runExitActions);
  exitActions.add(action);

  return () => {
    if (exitActions.delete(action) && exitActions.size === 0) process.off('exit', runExitActions);
  };
}
