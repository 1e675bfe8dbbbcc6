import { type ChildProcess, spawn } from 'node:child_process';
import type { ClockPort } from '../../../ports/clock.js';

/** Most commands have ended by then, and are spared the cost of a second process. */
const WATCH_AFTER_MS = 50;

/**
 * Nothing is ever written to its input, so `read` returns only when Berth has died. It then ends
 * the process group $1 and, on Linux, whatever has the mark $2 in its environment.
 */
const SCRIPT = `
read -r _
for signal in TERM KILL; do
  kill -s "$signal" -- "-$1" $(grep -lsF -e "$2" /proc/[0-9]*/environ | cut -d / -f 3)
  [ "$signal" = KILL ] || sleep "$3"
done`;

export interface WatchedTree {
  readonly leader: number;
  readonly mark: string;
  readonly graceSeconds: number;
  /** Where the watcher finds grep, cut and sleep. */
  readonly path: string | undefined;
}

function startWatcher({ leader, mark, graceSeconds, path }: WatchedTree): ChildProcess | undefined {
  const args = ['-c', SCRIPT, 'berth-watch', String(leader), mark, String(graceSeconds)];

  try {
    // Detached, it also outlives an editor that kills Berth's whole process group.
    return spawn('/bin/sh', args, {
      cwd: '/',
      env: { PATH: path },
      stdio: ['pipe', 'ignore', 'ignore'],
      detached: true,
    }).on('error', () => undefined);
  } catch {
    // The command goes on unwatched.
    return undefined;
  }
}

/**
 * Has a small shell end a command's processes if Berth is killed outright, when none of its own
 * code can. Returns how to call that off.
 */
export function endTreeOnDeath(tree: WatchedTree, clock: ClockPort): () => void {
  if (process.platform === 'win32') return () => undefined;

  let watcher: ChildProcess | undefined;

  const unschedule = clock.schedule(WATCH_AFTER_MS, () => {
    watcher = startWatcher(tree);
  });

  return () => {
    unschedule();
    if (watcher?.pid !== undefined) watcher.kill('SIGKILL');
  };
}
