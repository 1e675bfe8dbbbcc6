import { afterEach } from '@jest/globals';
import {
  type Berth,
  type BerthEvent,
  type BerthOptions,
  createBerth,
  type OpenOptions,
} from '../../src/index.js';
import { memoryPorts, type Script, ScriptedModel } from '../../src/testing/index.js';

const made: Berth[] = [];

afterEach(() => Promise.all(made.splice(0).map((berth) => berth.close())));

export const calling = (name: string, args: object) => [{ tool: { name, args } }];

/** An instance over a project in memory, which is closed after the test. */
export function embed(script: Script = [], options: BerthOptions = {}) {
  const ports = memoryPorts({ '/project/a.txt': 'one\n', '/project/.env': 'SECRET=1\n' });
  const model = new ScriptedModel(script);
  const berth = createBerth({ ...options, ports: { ...ports, model, ...options.ports } });

  made.push(berth);

  return {
    berth,
    ports,
    model,
    open: (more: Partial<OpenOptions> = {}) => berth.open({ cwd: '/project', ...more }),
    content: (name: string) => ports.files.tree.content(`/project/${name}`),
  };
}

export async function eventsOf<Event>(turn: AsyncIterable<Event>) {
  const events: Event[] = [];
  for await (const event of turn) events.push(event);

  return events;
}

export async function resultsOf(turn: AsyncIterable<BerthEvent>) {
  return (await eventsOf(turn)).filter((event) => event.type === 'tool_result');
}
