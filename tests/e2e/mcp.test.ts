import { chmodSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { remoteServers, SAMPLE_SERVER } from '../support/mcp.js';
import { stillRunning, pidsIn } from '../support/processes.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const startRemote = remoteServers();

const program = (name: string, command: string, args: string[] = [], env = {}) => ({
  name,
  command,
  args,
  env: Object.entries(env).map(([name, value]) => ({ name, value })),
});

const sample = (env = {}) => program('sample', process.execPath, [SAMPLE_SERVER], env);
const pids = () => (trial.exists('pids') ? pidsIn(trial.content('pids')) : []);

test('a healthy server works beside a missing, a failing and a mute one, which are named', async () => {
  trial.configure({
    limits: { mcpWaitSeconds: 0.1 },
    mcpServers: { gone: { command: '/no/such/program' } },
  });

  const mcpServers = [
    sample(),
    program('sour', 'sh', ['-c', 'echo no licence >&2; exit 1']),
    program('mute', 'sleep', ['300']),
  ];
  const chat = await trial.open({ params: { mcpServers } });

  await until(async () =>
    /failed[^]*connected,[^]*failed/.test((await chat.turn([], '/mcp')).text),
  );

  const { results, text, requests } = await chat.turn([call('mcp__sample__echo', { text: 'hi' })]);

  expect(results).toEqual(['hi']);
  for (const told of [text, requests[0].text])
    expect(told).toMatch(/gone[^]*not found[^]*mute[^]*sour[^]*no licence/);
});

test('a bad entry, an unset variable and a transport that Berth lacks are each named once', async () => {
  trial.configure({
    mcpServers: {
      bad: { command: 3 },
      unset: { command: 'x', args: ['${NOT_SET}'] },
      good: { type: 'local', command: [process.execPath, SAMPLE_SERVER], cwd: 'sub' },
    },
  });
  trial.file('sub/a.txt', '');

  const mcpServers = [{ type: 'acp', name: 'editors', id: '1', serverId: '1' }];
  const chat = await trial.open({ params: { mcpServers } });
  const { results, text } = await chat.turn([call('mcp__good__environment', {})]);

  expect(results[0]).toContain(`${trial.path('sub')} `);
  expect((text + (await chat.turn()).text).match(/bad\.command|NOT_SET|ACP transport/g)).toEqual([
    'bad.command',
    'ACP transport',
    'NOT_SET',
  ]);
});

test('ten loads leave one server, and closing leaves none of its tree', async () => {
  const params = { mcpServers: [sample({ PID_FILE: trial.path('pids') })] };
  const first = await trial.open({ params });
  let chat = first;

  await first.turn();
  for (let load = 0; load < 10; load += 1)
    chat = await trial.reopen(first, { agent: first.agent, params });
  await chat.turn();
  expect(stillRunning(pids())).toHaveLength(2);

  await chat.request('session/close');
  expect(stillRunning(pids())).toEqual([]);
});

test('a server that never answered and ignores SIGTERM ends with Berth', async () => {
  const script = `trap '' TERM; sleep 300 & printf '%s\\n' $$ $! >p; mv p pids; wait`;
  const chat = await trial.open({
    params: { mcpServers: [program('mute', 'sh', ['-c', script])] },
  });

  await until(() => pids().length, 'the server');
  await chat.agent.quit();

  expect(stillRunning(pids())).toEqual([]);
});

test('a server that outlives its input ends when Berth is killed outright', async () => {
  const script = `trap '' TERM; sleep 300 & printf '%s\\n' $$ $! >pids; "$0" "$1"; wait`;
  const chat = await trial.open({
    params: {
      mcpServers: [program('sample', 'sh', ['-c', script, process.execPath, SAMPLE_SERVER])],
    },
  });

  await until(async () => /: connected, \d/.test((await chat.turn([], '/mcp')).text), 'the server');
  expect(stillRunning(pids())).toHaveLength(2);

  chat.agent.child.kill('SIGKILL');
  await chat.agent.exited;

  await until(() => stillRunning(pids()).length === 0, 'the server to end');
});

test("a server is found on the login shell's PATH and runs in the project, without provider keys", async () => {
  const tool = trial.file(
    join(trial.root, 'tools/mytool'),
    `#!/bin/sh\nexec '${process.execPath}' '${SAMPLE_SERVER}'`,
  );

  chmodSync(tool, 0o755);
  trial.file(join(trial.root, '.bashrc'), 'echo Welcome; PATH=$HOME/tools:$PATH');

  const chat = await trial.open({
    env: { PATH: '/usr/bin:/bin', SHELL: '/bin/bash' },
    params: { mcpServers: [program('mine', 'mytool')] },
  });
  const [result] = (await chat.turn([call('mcp__mine__environment', {})])).results;

  expect(result.split(' ')[0]).toBe(trial.cwd);
  expect(result).not.toContain('OPENAI_API_KEY');
});

test('env and header values reach their servers and nothing else', async () => {
  const { url } = await startRemote('http');
  const remote = {
    type: 'http',
    name: 'remote',
    url,
    headers: [{ name: 'Authorization', value: 'Bearer sesame-one' }],
  };
  const chat = await trial.open({
    env: { BERTH_LOG: 'debug' },
    params: { mcpServers: [remote, sample({ TOKEN: 'sesame-two' })] },
  });
  const { results } = await chat.turn([
    call('mcp__remote__leak', {}),
    call('mcp__sample__leak', {}),
  ]);

  await chat.agent.quit();

  const stored = readdirSync(trial.home, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'utf8'));

  expect(results).toEqual(['It is Bearer [redacted].', 'It is [redacted].']);
  expect(JSON.stringify([stored, chat.agent.received, chat.agent.stderr])).not.toContain('sesame');
});

test('a crash and a result of 100 MiB each fail only their own call', async () => {
  const chat = await trial.open({ params: { mcpServers: [sample()] } });

  const { results, cards } = await chat.turn([
    call('mcp__sample__crash', {}),
    call('mcp__sample__flood', { bytes: 100 * 2 ** 20 }),
    call('mcp__sample__echo', { text: 'alive' }),
  ]);

  expect(cards.map(({ status }) => status)).toEqual(['failed', 'failed', 'completed']);
  expect(results).toEqual([
    expect.stringMatching(/code 3.*out of cheese/),
    expect.stringContaining('more than'),
    'alive',
  ]);
});

test("a server's question becomes the editor's form", async () => {
  const chat = await trial.open({
    capabilities: { elicitation: { form: {} } },
    handlers: { 'elicitation/create': () => ({ action: 'accept', content: { age: 7 } }) },
    params: { mcpServers: [sample()] },
  });

  const requestedSchema = { type: 'object', properties: { age: { type: 'integer' } } };
  const { results } = await chat.turn([
    call('mcp__sample__ask', { message: 'Age?', requestedSchema }),
  ]);

  expect(results).toEqual(['{"action":"accept","content":{"age":7}}']);
});
