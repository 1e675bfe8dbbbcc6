// What the descriptions in the schema of version 2 ask of an agent. Their rules of order are held
// against every test's traffic, in v2-order.ts.
import { describe, expect, test } from '@jest/globals';
import { calls, createCore, PROJECT } from '../../../support/core.js';
import { cardsIn } from '../../../support/editor.js';
import { busy, Client, HANG } from './served.js';

const TEXT = [{ type: 'text', text: 'A' }];
const MODE = { configId: 'mode', type: 'id', value: 'plan' };
const SERVER = { type: 'stdio', name: 'a', command: '/bin/serve' };
const ENDINGS = ['session/close', 'session/delete'];

/** With a prompt that is held until the turn ends. */
async function holding(params = {}) {
  const client = await busy();
  const held = client.submit('/clear', params);
  const requestId = client.methods.size;

  await client.request('session/list');

  return { client, held, requestId };
}

async function withBackgroundCommand() {
  const start = calls('run_command', { command: 'serve', background: true });
  const client = await Client.open([start, HANG]);

  client.core.terminal.on('serve', () => {});
  await client.submit('Serve.');
  await client.until(() => client.core.terminal.commands[0]);
  await client.core.clock.advance(5000);
  await client.until(() => client.text());

  return { client, command: client.core.terminal.commands[0]! };
}

test('a refused request leaves no trace', async () => {
  const client = await Client.open(['Hi.']);
  const refused: [string, object, number?][] = [
    ['session/prompt', { prompt: [] }],
    ['session/prompt', { prompt: [{ type: 'text', text: ' ' }] }],
    ['session/prompt', { prompt: [...TEXT, { type: 'audio', mimeType: 'audio/wav', data: '' }] }],
    ['session/prompt', { prompt: [...TEXT, { type: '_other' }] }],
    ['session/prompt', { prompt: [...TEXT, { type: 'image' }] }],
    ['session/prompt', { prompt: TEXT, idempotencyKey: 'k'.repeat(256) }],
    ['session/prompt', { prompt: TEXT, idempotencyKey: 7 }],
    ['session/prompt', { prompt: TEXT, sessionId: 'none' }, -32002],
    ['session/new', { additionalDirectories: ['relative'] }],
    ['session/new', { mcpServers: [SERVER, SERVER] }],
    ['session/new', { mcpServers: [{ type: '_other', name: 'a' }] }],
    ['session/new', { mcpServers: [{ type: 'acp', name: 'a', serverId: 'a' }] }],
    ['session/new', { configOptions: [MODE, MODE] }],
    ['session/new', { configOptions: [MODE, { ...MODE, type: 'boolean', value: true }] }],
    ['session/new', { configOptions: [{ configId: 'mode' }] }],
    ['session/new', { systemPrompt: { mode: '_other', content: TEXT } }],
    ['session/new', { systemPrompt: { mode: 'append', content: [{ type: '_other' }] } }],
    ['session/resume', { cwd: 'relative' }],
    ['session/resume', { replayFrom: 'start' }],
    ['session/resume', { replayFrom: {} }],
    ['session/resume', { mcpServers: [{ ...SERVER, command: 'serve' }] }],
    ['session/fork', { cwd: 'relative' }],
    ['session/fork', { sessionId: 'none' }, -32002],
    ['session/list', { cwd: 'relative' }],
    ['session/list', { cursor: 'none' }],
    ['session/options', { additionalDirectories: ['relative'] }],
    ['session/set_config_option', { ...MODE, configId: 'none' }],
    ['session/set_config_option', { ...MODE, value: 'none' }],
    ['session/set_config_option', { ...MODE, sessionId: 'none' }, -32002],
    ['session/set_title', { title: 'A', sessionId: 'none' }, -32002],
    ['auth/login', { methodId: 'none' }],
    ['session/status', {}, -32601],
    ['session/set_mode', { modeId: 'plan' }, -32601],
    ['logout', {}, -32601],
    ['_other/method', {}, -32601],
  ];

  await client.until(() => client.of('available_commands_update')[0]);

  const before = client.updates();
  const answers = [];

  for (const [method, params] of refused) {
    const answer = await client.ask(method, { cwd: PROJECT, ...params }).catch((error) => error);

    answers.push([method, params, answer.code]);
  }

  expect(answers).toEqual(refused.map(([method, params, code = -32602]) => [method, params, code]));
  expect(client.updates()).toEqual(before);
  expect((await client.turn()).stopReason).toBe('end_turn');
});

test('initial options that do not fit are passed over', async () => {
  const client = await Client.initialized();

  const flag = { type: 'boolean', value: true };
  const defaults = await client.request('session/options', { cwd: PROJECT });

  for (const entry of [
    { configId: 'none' },
    { value: 'none' },
    flag,
    { ...flag, configId: 'model' },
  ]) {
    const params = { cwd: PROJECT, configOptions: [{ ...MODE, ...entry }] };
    const { configOptions } = await client.request('session/new', params);

    expect(configOptions).toEqual(defaults.configOptions);
  }
});

describe('a key', () => {
  test.each(['k', '🔑'])('may be 255 times %s, and holds on a new connection', async (letter) => {
    const client = await Client.open(['Hi.']);
    const key = { idempotencyKey: letter.repeat(255) };
    const first = await client.submit('A', key);

    await client.until(() => client.ends()[0]);
    await client.server.close();

    const next = await client.joined();

    expect(await next.submit('A', key)).toEqual(first);
    expect([next.messages('user_message'), client.core.model.requests.length]).toEqual([[], 1]);
  });

  test('gives pending duplicates one outcome, and is unused after an error', async () => {
    const key = { idempotencyKey: 'k' };
    const { client, held } = await holding(key);
    const duplicate = client.submit('/clear', key);

    await client.request('session/list');
    client.notify('session/cancel', { sessionId: client.sessionId });

    await expect(held).rejects.toMatchObject({ code: -32800 });
    await expect(duplicate).rejects.toMatchObject({ code: -32800 });
    await expect(client.submit('Other.', key)).resolves.toHaveProperty('messageId');
  });
});

describe('a cancel', () => {
  test('of an idle session says nothing, and spares the next prompt', async () => {
    const client = await Client.open(['Hi.']);

    client.notify('session/cancel', { sessionId: client.sessionId });
    await client.turn();

    expect(client.states()).toEqual(['running', 'end_turn']);
  });

  test('of a request takes back a held prompt, and leaves the turn running', async () => {
    const { client, held, requestId } = await holding();

    client.notify('$/cancel_request', { requestId });

    await expect(held).rejects.toMatchObject({ code: -32800 });
    await client.core.clock.settle();
    await client.request('session/list');
    expect([client.states(), client.messages('user_message')]).toEqual([['running'], ['Work.']]);
  });

  test('of a request that has been answered is ignored', async () => {
    const client = await busy();
    const requestId = client.methods.size;

    client.notify('$/cancel_request', { requestId });
    await client.request('session/list');
    await client.core.clock.settle();
    await client.request('session/list');

    expect(client.states()).toEqual(['running']);
    expect(client.received.filter(({ id }) => id === requestId)).toHaveLength(1);
  });

  test('spares listed work, which every state goes on listing', async () => {
    const { client, command } = await withBackgroundCommand();
    const background = [{ type: 'terminal', terminalId: cardsIn(client.received)[0].toolCallId }];

    client.notify('session/cancel', { sessionId: client.sessionId });

    expect(await client.until(() => client.ends()[0])).toMatchObject({ background });
    expect((await client.turn('/status')).background).toEqual(background);
    expect(client.of('state_update').filter((state) => !state.background)).toEqual([]);
    expect(command.isRunning).toBe(true);
  });
});

describe("a background command's terminal", () => {
  const screenOf = (client: Client) =>
    client.updates().flatMap(({ sessionUpdate, data, exitStatus }) => {
      if (sessionUpdate === 'terminal_output_chunk') return Buffer.from(data, 'base64').toString();

      return exitStatus ? `exit ${exitStatus.exitCode}` : [];
    });

  test('gets its output after the turn too, and all of it before the end', async () => {
    const { client, command } = await withBackgroundCommand();

    command.print('Listening.\n');
    client.notify('session/cancel', { sessionId: client.sessionId });
    await client.until(() => client.ends()[0]);
    command.print('Bye.\n');
    command.exit(3);
    await client.until(() => screenOf(client).includes('exit 3'));

    expect(screenOf(client)).toEqual(['Listening.\n', 'Bye.\n', 'exit 3']);
  });

  test('is still listed, fed and ended for a bridge that comes back', async () => {
    const { client, command } = await withBackgroundCommand();
    const back = await client.joined({
      _meta: { 'berth/place': { inputIds: [], wantsStop: false } },
    });

    expect(back.of('state_update').at(-1).background).toMatchObject([{ type: 'terminal' }]);

    command.print('Bye.\n');
    command.exit(3);
    await back.until(() => screenOf(back).includes('exit 3'));

    expect(screenOf(back)).toEqual(['Bye.\n', 'exit 3']);
  });

  test('tells a latecomer that the start is missing', async () => {
    const { client, command } = await withBackgroundCommand();

    command.print('Listening.\n');

    const late = await client.joined();

    await client.core.clock.advance(1000);
    command.print('GET /\n');

    expect(await late.until(() => screenOf(late)[0])).toMatch(/missing.*\nGET \/\n$/);
  });
});

test('a bridge that missed a rewind gets the end of a card that it was shown', async () => {
  const core = createCore();
  const chat = await core.open();

  core.model.script = [calls('read_file', { path: 'a' }), 'Done.'];
  await chat.prompt('Read.');
  await chat.prompt('/rewind 1');

  const [{ seq }] = chat.all('tool_called');
  const back = new Client(core);

  // The rules of order of version 2 would miss the turn's start, which came on the lost link.
  await back.request('initialize', { protocolVersion: 1 });
  await back.request('session/resume', {
    sessionId: chat.sessionId,
    cwd: PROJECT,
    _meta: { 'berth/place': { seq, inputIds: [], wantsStop: false } },
  });

  // A title would be a placeholder, in place of the one that the editor has.
  expect(cardsIn(back.received).map(({ title, status }) => [title, status])).toEqual([
    [undefined, 'failed'],
  ]);
});

describe.each(ENDINGS)('%s', (method) => {
  test('succeeds for a session that does not exist, or has ended', async () => {
    const client = await Client.open([]);

    await client.ask(method);

    expect([await client.ask(method), await client.ask(method, { sessionId: 'none' })]).toEqual([
      {},
      {},
    ]);
    await expect(client.submit('A')).rejects.toMatchObject({ code: -32002 });
  });

  test('answers a held prompt as cancelled', async () => {
    const { client, held } = await holding();

    await client.ask(method);

    await expect(held).rejects.toMatchObject({ code: -32800 });
    expect(client.messages('user_message')).toEqual(['Work.']);
  });

  test('right behind a prompt answers it as stored only if it was echoed', async () => {
    const client = await Client.open([HANG]);
    const answer = client.submit('A').catch((error) => error);

    await client.ask(method);

    const { messageId, code } = await answer;

    expect([client.of('user_message_chunk')[0]?.messageId, code]).toEqual(
      messageId ? [messageId, undefined] : [undefined, -32800],
    );
  });

  test('ends background work first, and is followed by silence', async () => {
    const { client, command } = await withBackgroundCommand();

    await client.ask(method);

    const answered = client.received.findLastIndex(({ result }) => result);

    await client.core.clock.advance(60_000);
    await client.request('auth/status');

    expect(command.isRunning).toBe(false);
    expect(client.ends()).toMatchObject([{ stopReason: 'cancelled', background: [] }]);
    expect(client.received.slice(answered).filter(({ params }) => params?.sessionId)).toEqual([]);
  });

  test('withdraws an open question', async () => {
    const client = await Client.open([calls('write_file', { path: 'a', content: '' })], {
      mode: 'default',
      handlers: { 'session/request_permission': () => new Promise(() => {}) },
    });

    await client.submit('Write.');
    await client.until(() => client.calls('session/request_permission')[0]);
    await client.ask(method);

    expect(client.calls('$/cancel_request')).toHaveLength(1);
    expect(client.states()).toEqual(['running', 'requires_action', 'cancelled']);
  });
});
