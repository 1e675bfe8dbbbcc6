import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { expect, test } from '@jest/globals';
import { cardsIn, type Json, textIn } from '../support/editor.js';
import { BERTH, call, until, useTrial } from '../support/trial.js';

const trial = useTrial();

test("the SDK's own client takes a turn", async () => {
  const child = spawn(process.execPath, [BERTH, 'acp'], {
    env: trial.env,
    stdio: ['pipe', 'pipe', 'ignore'],
  });
  const exited = once(child, 'exit');
  const stream = ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
  const updates: Json[] = [];

  trial.script([call('write_file', { path: 'a.txt', content: 'one\n' })]);

  await client()
    .onNotification('session/update', ({ params }) => void updates.push(params.update))
    .onRequest('session/request_permission', ({ params }) => ({
      outcome: { outcome: 'selected', optionId: params.options[0]!.optionId },
    }))
    .connectWith(stream, async (agent) => {
      await agent.request('initialize', {
        protocolVersion: 2,
        info: { name: 'sdk', version: '1' },
      });

      const { sessionId } = await agent.request('session/new', { cwd: trial.cwd });

      await agent.request('session/prompt', { sessionId, prompt: [{ type: 'text', text: 'Go.' }] });
      await until(() => updates.some(({ stopReason }) => stopReason === 'end_turn'));
    })
    .finally(() => {
      child.stdin.destroy();

      return exited;
    });

  expect(trial.content('a.txt')).toBe('one\n');
});

test('commands are terminals, which can be cancelled one by one', async () => {
  const chat = await trial.open({ protocol: 2 });
  const { agent } = chat;
  const exits = () => agent.updates('terminal_update').filter(({ exitStatus }) => exitStatus);

  const turn = chat.turn([
    call('run_command', { command: 'sleep 60', background: true }),
    call('run_command', { command: 'echo é; sleep 60' }),
  ]);

  const { terminalId: toolCallId, data } = await until(
    () => agent.updates('terminal_output_chunk')[0],
  );
  await chat.request('tool_call/cancel', { toolCallId });

  expect((await turn).stopReason).toBe('end_turn');
  expect(Buffer.from(data, 'base64').toString()).toBe('é\n');
  expect(cardsIn(agent.received).map(({ status }) => status)).toEqual(['completed', 'cancelled']);
  expect(exits()).toMatchObject([{ terminalId: toolCallId }]);
  await expect(chat.request('tool_call/cancel', { toolCallId })).rejects.toMatchObject({
    code: -32602,
  });

  const [{ terminalId }] = agent.updates('state_update').at(-1).background;

  await chat.request('terminal/cancel', { terminalId });
  await until(() => agent.updates('state_update').at(-1).background.length === 0);
  expect(exits()[1]).toMatchObject({ terminalId, exitStatus: { signal: 'SIGTERM' } });

  await chat.send('!exit 3');
  expect(exits()[2].exitStatus.exitCode).toBe(3);
});

test('a shared session that is resumed while it runs is never said to have stopped', async () => {
  const options = { protocol: 2 as const, args: ['acp', '--shared'] };
  const chat = await trial.open(options);
  const { agent } = chat;

  try {
    const turn = chat.turn([
      call('run_command', { command: 'echo a; until [ -e go ]; do sleep 0.1; done' }),
    ]);

    await until(() => cardsIn(agent.received)[0]?.status === 'in_progress');

    for (const params of [{ replayFrom: { type: 'start' } }, {}]) {
      await trial.reopen(chat, { agent, method: 'session/resume', params });
    }

    trial.file('go', '');

    expect((await turn).stopReason).toBe('end_turn');
    expect(agent.updates('tool_call_update').flatMap(({ status }) => status ?? [])).toEqual([
      'pending',
      'in_progress',
      'in_progress',
      'completed',
    ]);
    expect(agent.updates('terminal_update').map(({ exitStatus }) => Boolean(exitStatus))).toEqual([
      false,
      true,
    ]);
  } finally {
    await trial.cli(['host', 'stop']);
  }
});

test('a background command that a resume ends is given its exit, while the question goes on', async () => {
  const handlers = { 'session/request_permission': () => new Promise(() => {}) };
  const chat = await trial.open({ protocol: 2, handlers });
  const { agent } = chat;

  await chat.turn([call('run_command', { command: 'sleep 60', background: true })]);
  await chat.request('session/set_config_option', {
    configId: 'mode',
    type: 'id',
    value: 'default',
  });
  trial.script([call('write_file', { path: 'a.txt', content: '' })]);
  await chat.request('session/prompt', { prompt: [{ type: 'text', text: 'Write.' }] });
  await until(() => agent.calls('session/request_permission')[0]);
  await trial.reopen(chat, { agent, method: 'session/resume' });

  expect(agent.updates('terminal_update').at(-1).exitStatus).toBeDefined();
  expect(agent.updates('state_update').at(-1)).toMatchObject({
    state: 'requires_action',
    background: [],
  });
});

test('changes name what was deleted and moved, and patches keep CRLF', async () => {
  execFileSync('git', ['init', '-q'], { cwd: trial.cwd });
  for (const name of ['gone', 'old', 'dos']) trial.file(name, `${name}\r\n`);
  trial.file('empty', '');
  trial.file('image', Uint8Array.of(0, 1));

  const chat = await trial.open({ protocol: 2 });
  const diffs = () =>
    cardsIn(chat.agent.received)
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === 'diff');

  await chat.turn([
    call('read_file', { path: 'dos' }),
    call('edit_file', { path: 'dos', old_text: 'dos', new_text: 'new' }),
    call('run_command', { command: 'rm empty gone image; mv old new' }),
  ]);
  await chat.send('/diff');

  expect(diffs()[0].patch.text).toContain('-dos\r\n+new\r\n');
  expect(
    diffs()
      .slice(1)
      .flatMap(({ changes }) => changes),
  ).toMatchObject([
    { operation: 'modify' },
    { operation: 'delete', path: trial.path('empty'), fileType: 'text' },
    { operation: 'delete', path: trial.path('gone') },
    { operation: 'delete', path: trial.path('image'), fileType: 'binary' },
    { operation: 'move', oldPath: trial.path('old'), path: trial.path('new') },
  ]);

  await chat.agent.quit();

  // Version 1 has no way to say it but by the text.
  const { replay } = await trial.reopen(chat);
  const shown = cardsIn(replay).flatMap(({ content }) =>
    content.flatMap(({ path }: Json) => path ?? []),
  );

  expect(shown).toEqual(['dos', 'dos', 'gone'].map((name) => trial.path(name)));
});

test('a session that version 1 began in the first stored format goes on', async () => {
  const sessionId = 'session_old';
  const sample = readFileSync('tests/samples/session-format-1.jsonl', 'utf8');
  const log = sample.replaceAll('/project', trial.cwd).replaceAll('local/coder', 'openai/scripted');

  trial.file(join(trial.home, 'sessions', `${sessionId}.jsonl`), log);

  const old = await trial.reopen({ sessionId });

  await old.turn([], 'Remember the quince.');
  await old.agent.quit();

  const params = { replayFrom: { type: 'start' } };
  const chat = await trial.reopen(old, { protocol: 2, method: 'session/resume', params });
  const { stopReason, requests } = await chat.turn();

  expect(textIn(chat.replay, 'user_message_chunk')).toMatch(/plum a pear.*quince/s);
  expect(cardsIn(chat.replay)).toMatchObject([
    { status: 'completed', content: [{ patch: { text: expect.stringContaining('+pear') } }] },
    { status: 'failed' },
  ]);
  expect(stopReason).toBe('end_turn');
  expect(JSON.stringify(requests[0])).toContain('quince');
});

test('a spent quota has the code for it', async () => {
  const chat = await trial.open({ protocol: 2 });

  trial.script([{ status: 429, raw: '{"error":{"code":"insufficient_quota","message":"Spent"}}' }]);

  expect((await chat.send('Hello.')).error.code).toBe(-32003);
});

test.each([{ args: ['acp', '--protocol', '1'] }, { env: { BERTH_PROTOCOL: '1' } }])(
  '%j holds Berth to version 1',
  async (options) => {
    expect((await trial.launch({ protocol: 2, ...options })).initialized.protocolVersion).toBe(1);
  },
);

test('the schema of version 2 is no part of what every start reads', () => {
  const has = (file: string) =>
    readFileSync(join(dirname(BERTH), file), 'utf8').includes('zReplayFromStart');

  expect([has('program.js'), has('packages/acp-v2.js')]).toEqual([false, true]);
});
