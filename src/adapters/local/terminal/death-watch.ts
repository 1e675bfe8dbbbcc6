import { spawn } from 'node:child_process';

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

/**
 * Has a small shell end a command's processes if Berth is killed outright, when none of its own
 * code can. Returns how to call that off.
 */
export function endTreeOnDeath({ leader, mark, graceSeconds, path }: WatchedTree): () => void {
  if (process.platform === 'win32') return () => undefined;

  const args = ['-c', SCRIPT, 'berth-watch', String(leader), mark, String(graceSeconds)];

  // Detached, it also outlives an editor that kills Berth's whole process group.
  const watcher = spawn('/bin/sh', args, {
    cwd: '/',
    env: { PATH: path },
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });

  // The command is not worth less for being unwatched.
  watcher.on('error', () => undefined);

  return () => void (watcher.pid !== undefined && watcher.kill('SIGKILL'));
}
