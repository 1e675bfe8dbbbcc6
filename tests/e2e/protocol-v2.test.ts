import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { client, ndJsonStream } from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { expect, test } from '@jest/globals';
import { cardsIn, type Json } from '../support/editor.js';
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
