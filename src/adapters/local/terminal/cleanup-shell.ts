import { type ChildProcess, spawn } from 'node:child_process';
import type { ClockPort } from '../../../ports/clock.js';
import { systemPath } from './system-path.js';

/** Commands that follow one another share a watcher, and an idle session keeps none. */
const LINGER_MS = 500;

/**
 * Each line of its input names the process groups to end, and the input closes only when Berth has
 * died. It then ends those groups and, on Linux, whatever has the mark $1 in its environment.
 */
const SCRIPT = `
while read -r line; do groups=$line; done
for signal in TERM KILL; do
  kill -s "$signal" -- $groups $(grep -lsF -e "$1" /proc/[0-9]*/environ | cut -d / -f 3)
  [ "$signal" = KILL ] || sleep "$2"
done`;

/** Has a small shell end commands or a program if Berth is killed, when none of its own code can. */
export class CleanupShell {
  private watcher?: ChildProcess;
  private unschedule?: () => void;

  constructor(
    private readonly mark: string,
    private readonly graceSeconds: number,
    private readonly clock: ClockPort,
  ) {}

  /** Comes before each command, so that none is ever unwatched. `path` leads to grep and sleep. */
  start(path: string | undefined): void {
    this.unschedule?.();
    if (process.platform !== 'win32') this.watcher ??= this.spawnWatcher(path);
  }

  /** Names the leaders of all the groups that still have members. */
  cover(leaders: readonly number[]): void {
    if (!this.watcher) return;

    this.watcher.stdin?.write(`${leaders.map((leader) => -leader).join(' ')}\n`);
    this.unschedule?.();

    if (leaders.length === 0) this.unschedule = this.clock.schedule(LINGER_MS, () => this.stop());
  }

  stop(): void {
    this.unschedule?.();
    this.watcher?.kill('SIGKILL');
    this.watcher = undefined;
  }

  /** If this fails, commands go on unwatched. */
  private spawnWatcher(path: string | undefined): ChildProcess | undefined {
    const args = ['-c', SCRIPT, 'berth-watch', this.mark, String(this.graceSeconds)];

    try {
      // Detached, it also outlives an editor that kills Berth's whole process group.
      const watcher = spawn('/bin/sh', args, {
        cwd: '/',
        env: { PATH: systemPath(path) },
        stdio: ['pipe', 'ignore', 'ignore'],
        detached: true,
      }).on('error', () => undefined);
      if (watcher.pid === undefined) return undefined;

      watcher.stdin.on('error', () => undefined);

      return watcher.once('exit', () => {
        if (this.watcher === watcher) this.watcher = undefined;
      });
    } catch {
      return undefined;
    }
  }
}
