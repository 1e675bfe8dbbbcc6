import { execFileSync } from 'node:child_process';
import { expect, test } from '@jest/globals';
import { choose, RpcError } from '../support/editor.js';
import { call, useTrial } from '../support/trial.js';

const REQUEST = 'session/request_permission';
const trial = useTrial();

const shell = (command: string) => call('run_command', { command });
const write = (path: string) => call('write_file', { path, content: 'new\n' });
const answering = (kind: string, mode = 'default') => ({
  mode,
  handlers: { [REQUEST]: choose(kind) },
});

test('"always" outlasts the process, stays narrow and can be revoked', async () => {
  execFileSync('git', ['init', '-q'], { cwd: trial.cwd, env: trial.env });
  trial.file('keep', '');
  trial.file('other', '');

  const first = await trial.open(answering('allow_always'));
  await first.turn([shell('git add -nv other')]);
  expect(first.agent.calls(REQUEST)[0].options[1].name).toContain('"git add -nv <paths>"');
  await first.agent.quit();

  const chat = await trial.open(answering('reject_once'));
  const { results } = await chat.turn(['git add -nv keep', 'git clean -fd', 'rm keep'].map(shell));
  expect(results[0]).toContain("add 'keep'");
  expect([chat.agent.calls(REQUEST).length, trial.exists('keep')]).toEqual([2, true]);

  await chat.send('/grants revoke 1');
  await chat.turn([shell('git add -nv keep')]);
  expect(chat.agent.calls(REQUEST)).toHaveLength(3);
});

test('a request holds the whole command or diff, and a broken answer refuses it', async () => {
  const answers = [
    () => Promise.reject(new RpcError(-32603, 'No dialog')),
    () => ({ outcome: { outcome: 'selected', optionId: 'never-offered' } }),
  ];
  const chat = await trial.open({
    mode: 'default',
    handlers: { [REQUEST]: () => answers.shift()!() },
  });
  const command = `touch ran # ${'x'.repeat(300)}`;

  const turn = await chat.turn([shell(command), write('a.txt')]);

  expect(chat.agent.calls(REQUEST).map(({ toolCall }) => toolCall)).toMatchObject([
    { toolCallId: turn.cards[0].toolCallId, kind: 'execute', rawInput: { command } },
    { content: [{ type: 'diff', path: trial.path('a.txt'), newText: 'new\n' }] },
  ]);
  expect(turn.cards.map(({ status }) => status)).toEqual(['failed', 'failed']);
  expect([turn.stopReason, trial.exists('ran'), trial.exists('a.txt')]).toEqual([
    'end_turn',
    false,
    false,
  ]);
});

test('plan mode refuses changes until the user approves the plan', async () => {
  const outcome = { outcome: 'selected', optionId: 'auto-edit' };
  const chat = await trial.open({ mode: 'plan', handlers: { [REQUEST]: () => ({ outcome }) } });
  const plan = call('exit_plan_mode', { plan: 'Write h.' });

  const { results } = await chat.turn([write('f'), shell('echo x > g'), plan, write('h')]);

  expect(results.slice(0, 2)).toEqual(Array(2).fill(expect.stringContaining('Plan mode')));
  expect(['f', 'g', 'h'].map((name) => trial.exists(name))).toEqual([false, false, true]);
  expect(chat.agent.updates('current_mode_update').at(-1).currentModeId).toBe('auto-edit');
});

test("the configured mode holds, and so do the user's and the project's ask rules", async () => {
  trial.configure({ mode: 'auto-edit', permissions: { ask: ['run_command(pwd)'] } });
  trial.file(
    '.berth/config.json',
    '{ "mode": "yolo", "permissions": { "ask": ["edit_file(b)"] } }',
  );
  trial.script([write('a'), write('b'), shell('ls'), shell('pwd'), shell('touch c')]);

  await trial.cli(['run', 'go']);

  const asked = trial.model.requests.at(-1)?.results.map((text) => /needs permission/.test(text));
  expect(asked).toEqual([false, true, false, true, true]);
});

test('a denied file stays hidden from every tool, in yolo mode too', async () => {
  trial.configure({ permissions: { deny: ['read_file(**/.env)'] } });
  trial.file('.env', 'TOKEN=private-value\n');
  trial.file('a.txt', 'TOKEN=public-value\n');

  const chat = await trial.open();
  const { results, messages } = await chat.turn([
    call('search', { pattern: 'TOKEN' }),
    call('find_files', { pattern: '**/*' }),
    call('read_file', { path: '.env' }),
    call('edit_file', { path: '.env', old_text: 'TOKEN', new_text: 'KEY' }),
    shell('cat .env'),
  ]);

  expect(results[0]).toContain('public-value');
  expect(results[1]).not.toContain('.env');
  expect(JSON.stringify([results, messages])).not.toContain('private-value');
  expect(trial.content('.env')).toBe('TOKEN=private-value\n');
});

test.each([
  ['has', { subagents: {} }],
  ['lacks', {}],
])('a subagent asks on a known card where the editor %s subagents', async (_, capabilities) => {
  const chat = await trial.open({ ...answering('reject_once'), capabilities });

  const turn = await chat.turn([call('delegate', { task: 'Make a.' }), shell('touch a')]);

  const asked = turn.messages.findIndex(({ method }) => method === REQUEST);
  const { sessionId, toolCall } = turn.messages[asked].params;

  expect(turn.messages.slice(0, asked).map(({ params }) => params)).toContainEqual({
    sessionId,
    update: expect.objectContaining({
      sessionUpdate: 'tool_call',
      toolCallId: toolCall.toolCallId,
    }),
  });
  expect(sessionId === chat.sessionId).toBe(!('subagents' in capabilities));
  expect(turn.cards.map(({ status }) => status)).toEqual(['completed', 'failed']);
  expect([turn.stopReason, trial.exists('a')]).toEqual(['end_turn', false]);
});

test('a further folder is inside for the session that names it, and for no other', async () => {
  const path = trial.file('../further/a.txt', 'text');
  const params = { additionalDirectories: [trial.path('../further')] };
  const named = await trial.open({ ...answering('reject_once', 'auto-edit'), params });
  const other = await trial.open({ agent: named.agent, mode: 'auto-edit' });
  const fresh = trial.path('../further/b.txt');
  const calls = [call('read_file', { path }), write(fresh)];

  const rejected = expect.stringMatching(/^The user rejected/);

  expect((await other.turn(calls)).results).toEqual([rejected, rejected]);
  expect((await named.turn(calls)).results).toEqual(['text', `Wrote ${fresh}.`]);
});
