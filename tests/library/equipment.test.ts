import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { BUILT_IN_TOOL_NAMES } from '../../src/domain/agent/built-in-tools.js';
import {
  type BerthOptions,
  type BuiltInToolName,
  defineTool,
  type OpenOptions,
} from '../../src/index.js';
import { MemoryConfiguration, memoryPorts } from '../../src/testing/index.js';
import { calling, embed, resultsOf } from './bench.js';

const own = (name: string, answer?: string) =>
  defineTool({
    name,
    description: 'Answers.',
    input: z.object({}),
    run: (_input, { sessionId }) => answer ?? sessionId,
  });

const CALLBACKS = { onPermission: () => false, onQuestion: () => undefined };

async function offered(options: Partial<OpenOptions>, instance: BerthOptions = {}) {
  const { open, model } = embed(['Hi.'], instance);

  await (await open(options)).prompt('Hi');

  return model.requests[0].tools.map(({ name }) => name).sort();
}

test('the public names of the built-in tools are all of them', () => {
  const names: Record<BuiltInToolName, 0> = {
    ...{ read_file: 0, write_file: 0, edit_file: 0, search: 0, find_files: 0, fetch_url: 0 },
    ...{ run_command: 0, command_output: 0, stop_command: 0, use_skill: 0, update_plan: 0 },
    ...{ exit_plan_mode: 0, ask_user: 0, delegate: 0, send_message: 0 },
  };

  expect(Object.keys(names).sort()).toEqual(BUILT_IN_TOOL_NAMES.toSorted());
});

test("a session has the built-in tools that it chose, the instance's and its own", async () => {
  const options = {
    builtInTools: ['search', 'stop_command'],
    tools: [own('send_message')],
  } as const;

  expect(await offered(options, { tools: [own('ours')] })).toEqual([
    'ours',
    'search',
    'send_message',
  ]);
  expect(await offered({ builtInTools: [] })).toEqual([]);
  await expect(offered({ builtInTools: ['serch' as never] })).rejects.toThrow(
    'builtInTools[0] must be one of',
  );
});

test('a tool that was left out runs for no model, subagent, !command or /export', async () => {
  const write = calling('write_file', { path: 'b.txt', content: 'x' });
  const { open, model, ports, content } = embed([
    write,
    calling('delegate', { task: 'Write.' }),
    write,
    'No.',
    'No.',
  ]);
  const session = await open({ mode: 'yolo', builtInTools: ['read_file', 'delegate'] });

  await session.prompt('Write');

  expect(model.requests[2].tools.map(({ name }) => name)).toEqual(['read_file']);
  expect(await resultsOf(session.prompt('!touch b.txt'))).toMatchObject([{ status: 'failed' }]);
  expect((await session.prompt('/export b.md')).text).toContain('does not have write_file');
  expect([content('b.txt'), content('b.md'), ports.terminal.commands]).toEqual([
    undefined,
    undefined,
    [],
  ]);
});

test('what needs a missing callback, or is denied outright, is not offered', async () => {
  const all = await offered(CALLBACKS);
  const lacking = (names: string[]) => all.filter((name) => !names.includes(name));
  const permissions = { deny: ['run_command', 'delegate', 'read_file(.env)'] };

  expect(lacking(await offered({}))).toEqual(['ask_user', 'exit_plan_mode']);
  expect(lacking(await offered({}, { tools: [own('ask_user')] }))).toEqual(['exit_plan_mode']);
  expect(lacking(await offered(CALLBACKS, { permissions }))).toEqual([
    ...['command_output', 'delegate', 'run_command', 'send_message', 'stop_command'],
  ]);
});

test('a deny rule that comes later refuses its tool, and leaves the list as it was', async () => {
  const { open, model, ports } = embed(['One.', calling('read_file', { path: 'a.txt' }), 'Two.']);
  const session = await open();

  await session.prompt('One');
  ports.configuration.change({ permissions: { allow: [], deny: ['read_file'] } });
  await open({ sessionId: session.id });

  expect(await resultsOf(session.prompt('Two'))).toMatchObject([{ status: 'failed' }]);
  expect(model.requests[1].tools).toEqual(model.requests[0].tools);
});

test('plan mode names no tool that is not offered', async () => {
  const { open, model } = embed(['Hi.']);

  await (await open({ mode: 'plan' })).prompt('Hi');

  expect(JSON.stringify(model.requests)).not.toContain('exit_plan_mode');
});

test("a session's tool replaces the instance's for it alone, and tools and policy get its id", async () => {
  const asked: string[] = [];
  const { open } = embed((_request, index) => (index % 2 ? 'Done.' : calling('who', {})), {
    tools: [own('who', 'ours')],
    policy: ({ sessionId }) => (asked.push(sessionId), 'allow'),
  });
  const [first, second] = [await open({ tools: [own('who')] }), await open()];

  expect(await resultsOf(first.prompt('Go'))).toMatchObject([{ text: first.id }]);
  expect(await resultsOf(second.prompt('Go'))).toMatchObject([{ text: 'ours' }]);
  expect(asked).toEqual([first.id, second.id]);
});

test.each([false, true])(
  "with ignoreProject %s, the user's own files count",
  async (ignoreProject) => {
    const described = (word: string) => `---\nname: ${word}\ndescription: ${word}\n---\n${word}\n`;
    const ports = memoryPorts({
      '/own/AGENTS.md': 'mark-user',
      '/project/AGENTS.md': 'mark-top',
      '/project/sub/AGENTS.md': 'mark-below',
      '/project/sub/a.txt': '',
      '/project/.berth/commands/mine.md': 'mark-command',
      '/project/.claude/skills/mark-skill/SKILL.md': described('mark-skill'),
      '/project/.claude/agents/mark-agent.md': described('mark-agent'),
    });
    const configuration = new MemoryConfiguration({ home: '/own' });
    const { open, model } = embed([calling('read_file', { path: 'sub/a.txt' }), 'Done.'], {
      ports: { ...ports, configuration },
    });

    await (await open({ ignoreProject })).prompt('/mine');

    const marks = new Set(JSON.stringify(model.requests).match(/(?<=mark-)[a-z]+/g));

    expect([...marks].sort()).toEqual(
      ignoreProject ? ['user'] : ['agent', 'below', 'command', 'skill', 'top', 'user'],
    );
  },
);

test("residentSessions counts all of an instance's sessions, whatever their ports and tools", async () => {
  const { open } = embed([], { limits: { residentSessions: 3 } });
  const ports = { store: memoryPorts().store };
  const [first] = [await open({ ports }), await open({ builtInTools: [] }), await open()];

  await expect(open()).rejects.toMatchObject({ code: 'capacity' });
  await expect(open({ ports })).rejects.toMatchObject({ code: 'capacity' });

  await first.close();
  await expect(open({ ports, sessionId: 'none' })).rejects.toMatchObject({
    code: 'unknown_session',
  });
  await expect(open()).resolves.toBeDefined();
});

test('a second opening of a session with tools of its own blames no other process', async () => {
  const { open } = embed([], { limits: { lockWaitSeconds: 0.001 } });
  const { id } = await open({ builtInTools: [] });

  await expect(open({ sessionId: id })).rejects.toMatchObject({
    code: 'session_locked',
    message: expect.stringContaining('is open in this instance'),
  });
});
