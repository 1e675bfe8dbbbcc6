import { spawn } from 'node:child_process';
import { resolve } from 'node:path';
import type { Json } from '../support/editor.js';
import { Agent, type Trial } from '../support/trial.js';

export const programPath = (name: string) => resolve('tests/bench/programs', name);

/** A session of the least agent that can be written, on bare Node or on the protocol's SDK. */
export async function openFloor(trial: Trial, kind: 'node' | 'sdk', params?: Json) {
  const options = { cwd: trial.root, env: trial.env };
  const agent = new Agent(spawn(process.execPath, [programPath(`${kind}-agent.js`)], options));

  trial.agents.push(agent);
  await agent.request('initialize', { protocolVersion: 1, clientCapabilities: {} });

  return trial.open({ agent, params });
}
