// Linux's list of processes. It is read synchronously, so that it also serves while exiting.
import { readdirSync, readFileSync } from 'node:fs';

export interface ProcessEntry {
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
export function readProcesses(): ProcessEntry[] {
  if (!readProcess(process.pid)) return [];

  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((name) => readProcess(Number(name)) ?? [])
    .filter((entry) => !entry.isZombie);
}

export function isAlive({ pid, startedAt }: ProcessEntry): boolean {
  const now = readProcess(pid);

  return now?.startedAt === startedAt && !now.isZombie;
}

export function carriesMark({ pid }: ProcessEntry, mark: string): boolean {
  return readProcessFile(pid, 'environ').includes(mark);
}
