import { describe, expect, test } from '@jest/globals';
import { offering, say, scriptedAgent, useClients } from '../client/support/client-process.js';
import { chunk, echo, idle, running, whole } from '../client/support/v2-agent.js';
import { v2Breaches } from '../client/support/v2-schema.js';
import type { Json } from '../support/editor.js';
import { call, until, useTrial } from '../support/trial.js';

const trial = useTrial();
const clients = useClients(trial);

const steps = (...updates: Json[]) => [echo(), running, ...updates].map((update) => ({ update }));

test('Berth itself is driven over v2, with the same advice when nobody can be asked', async () => {
  trial.script([call('run_command', { command: 'npm ci' }), [{ text: 'Done.' }]]);

  const { status, stdout, stderr } = await trial.cli(['run', '--protocol', '2', '--json', 'go']);

  expect(status).toBe(3);
  expect(stdout).toContain('"state":"idle"');
  expect(stderr).toContain("--allow 'run_command(npm ci)'");
});

describe('an agent of v2', () => {
  async function run(script: Record<string, Json[][]>, ...flags: string[]) {
    const agent = scriptedAgent(trial, { version: 2, ...script });
    const result = await trial.cli(['run', ...agent.flags, ...flags, 'go']);

    expect(v2Breaches(agent.heard('wire out'), agent.heard('wire in'))).toEqual([]);
    if (!flags.includes('--json')) {
      expect(v2Breaches(agent.heard('wire in'), agent.heard('wire out'))).toEqual([]);
    }

    return { ...result, heard: agent.heard };
  }

  test('is resumed, set up and closed, and only its final answer is printed', async () => {
    const options = ['a', 'b'].map((value) => ({ value, name: value }));
    const configOptions = ['mode', 'model'].map((category) => ({
      ...{ configId: `the-${category}`, name: category, category },
      ...{ type: 'select', currentValue: 'a', options },
    }));
    const { heard, ...result } = await run(
      {
        'session/resume': [[{ update: idle() }, { result: { configOptions } }]],
        'session/set_config_option': [[{ result: { configOptions } }]],
        'session/prompt': [steps(chunk('draft'), whole('final'), idle())],
      },
      ...['--session', 's9', '--mode', 'b', '--model', 'b'],
    );

    expect(result).toEqual({ status: 0, stdout: 'final\n', stderr: '' });
    expect(heard('session/set_config_option')).toMatchObject([
      { configId: 'the-model', type: 'id', value: 'b' },
      { configId: 'the-mode', type: 'id', value: 'b' },
    ]);
    expect(heard('session/close')).toEqual([{ sessionId: 's9' }]);
  });

  test('is asked for v1 first with --json, and its failure shows with the details', async () => {
    const error = { code: -32603, message: 'Internal', data: { details: 'Buy more credit.' } };
    const script = { 'session/prompt': [steps(idle('error', { error }))] };
    const { heard, ...result } = await run(script, '--json');
    const asked = heard('wire in').flatMap(({ params }) => params.protocolVersion ?? []);

    expect([asked, result.status, result.stderr]).toEqual([[1, 2], 1, 'berth: Buy more credit.\n']);
    expect(JSON.parse(result.stdout.split('\n')[1])).toEqual({ ...running, sessionId: 's1' });
  });

  test('that dies after the receipt leaves what it said, and the cause', async () => {
    const backlog = { update: running, times: 20_000 };
    const script = {
      'session/prompt': [[...steps(), backlog, { update: chunk('half') }, { crash: 'Oops\n' }]],
    };

    expect(await run(script)).toMatchObject({
      status: 1,
      stdout: 'half\n',
      stderr: expect.stringMatching(/code 3\.\n {2}Oops/),
    });
  });

  test('is stopped by Ctrl-C', async () => {
    const turn = [...steps(), { awaitCancel: true }, { update: idle('cancelled') }];
    const agent = scriptedAgent(trial, { version: 2, 'session/prompt': [turn] });
    const client = clients.piped(['run', ...agent.flags, 'go']);

    client.child.stdin.end();
    await until(() => agent.methods().includes('session/prompt'));
    client.child.kill('SIGINT');

    expect([await client.status, client.stderr]).toEqual([130, 'Stopped.\n']);
    expect(agent.heard('session/cancel')).toEqual([{ sessionId: 's1' }]);
  });
});

describe('an agent of v1', () => {
  const refusal = [{ error: { code: -32602, message: 'Unknown version' } }];

  test.each([
    ['refuses 2', [refusal, ...offering({})], [2, 1]],
    ['answers 1 and refuses a second greeting', [...offering({}), refusal], [2, 1]],
    ['echoes 2', offering({}, { protocolVersion: 2 }), [2]],
  ])('that %s is spoken to in v1', async (_name, initialize, asked) => {
    const agent = scriptedAgent(trial, { initialize, 'session/prompt': [[say('ok')]] });

    expect(await trial.cli(['run', ...agent.flags, 'go'])).toMatchObject({ stdout: 'ok\n' });
    expect(agent.heard('initialize')).toMatchObject(
      asked.map((protocolVersion) => ({ protocolVersion, clientCapabilities: { terminal: true } })),
    );
  });

  test("behind the SDK's router gets files and terminals, and its stop at a refusal exits 3", async () => {
    const options = [{ optionId: 'no', name: 'No', kind: 'reject_once' }];
    const params = { toolCall: { toolCallId: 'c', title: 'Push' }, options };
    const turn = [
      { request: 'session/request_permission', params },
      { result: { stopReason: 'cancelled' } },
    ];
    const agent = scriptedAgent(trial, { isRouted: true, 'session/prompt': [turn] });

    expect(await trial.cli(['run', ...agent.flags, 'go'])).toMatchObject({ status: 3 });
    expect(agent.heard('initialize').at(-1)).toMatchObject({
      clientCapabilities: { terminal: true, fs: { writeTextFile: true } },
    });
  });

  test('is not driven with --protocol 2', async () => {
    const { flags } = scriptedAgent(trial, {});

    expect(await trial.cli(['run', ...flags, '--protocol', '2', 'go'])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/does not speak protocol version 2 of/),
    });
  });
});
