// These read /proc, and so need Linux.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type Agent, until } from '../support/trial.js';
import { KIB } from './figure.js';
import { programPath } from './floors.js';

/** The environment of an agent whose heap is to be measured. */
export const PROBED = { NODE_OPTIONS: `--require ${JSON.stringify(programPath('probe.cjs'))}` };

type Process = Pick<Agent, 'child'>;

const procPath = ({ child }: Process, name: string) => `/proc/${child.pid}/${name}`;
const read = (agent: Process, name: string) => readFileSync(procPath(agent, name), 'utf8');
const threads = (agent: Agent) => readdirSync(procPath(agent, 'task'));

const status = (agent: Process, field: string) =>
  Number(new RegExp(`^${field}:\\s*(\\d+)`, 'm').exec(read(agent, 'status'))![1]);

export const residentBytes = (agent: Process) => status(agent, 'VmRSS') * KIB;

/** How often its event loop has gone back to sleep. */
export const wakeUps = (agent: Agent) => status(agent, 'voluntary_ctxt_switches');

export const descriptors = (agent: Agent) => readdirSync(procPath(agent, 'fd')).length;

export const children = (agent: Agent) =>
  threads(agent).flatMap((id) => read(agent, `task/${id}/children`).match(/\d+/g) ?? []).length;

export const cpuMs = (agent: Agent) =>
  threads(agent).reduce((sum, id) => sum + parseInt(read(agent, `task/${id}/schedstat`)) / 1e6, 0);

/** Resident bytes before the work, and at their peak during it. */
export async function peakDuring(agent: Agent, work: () => Promise<unknown>) {
  const RESET_PEAK = '5';

  writeFileSync(procPath(agent, 'clear_refs'), RESET_PEAK);
  const before = residentBytes(agent);

  await work();

  return [before, status(agent, 'VmHWM') * KIB];
}

/** What a `PROBED` agent holds after collecting its garbage. */
export async function heapBytes(agent: Pick<Agent, 'child' | 'stderr'>) {
  const from = agent.stderr.length;

  agent.child.kill('SIGUSR2');

  return Number((await until(() => /heap (\d+)\n/.exec(agent.stderr.slice(from)), 'the heap'))[1]);
}
