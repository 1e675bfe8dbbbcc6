import { spawnSync } from 'node:child_process';

/** The process ids that stand on lines of their own. */
export const pidsIn = (output: string) => output.match(/^\d+$/gm) ?? [];

/** One line for each of these processes that still runs. A zombie does not. */
export function stillRunning(pids: readonly string[]) {
  const { stdout } = spawnSync('ps', ['-o', 'stat=,pid=', '-p', pids.join()], { encoding: 'utf8' });

  return stdout.split('\n').filter((line) => /^\s*[^Z\s]/.test(line));
}
