import { describe, expect, jest, test } from '@jest/globals';
import { Deferred } from '../../../../src/domain/base/async.js';
import { Failure } from '../../../../src/domain/base/failure.js';
import { ChargedFailure } from '../../../../src/domain/model/usage.js';
import { calls, createCore, PROJECT } from '../../../support/core.js';
import { cardsIn, choose } from '../../../support/editor.js';
import { busy, Client, HANG, INFO } from './served.js';

const START = { replayFrom: { type: 'start' } };
const WRITE = calls('write_file', { path: 'a.txt', content: 'one\n' });
const usage = { input: 10, output: 5, cacheRead: 2, cacheWrite: 0 };
const never = () => new Promise(() => {});

describe('a prompt', () => {
  test('is echoed under the id of its receipt, runs, and ends with its usage', async () => {
    const client = await Client.open([[{ thought: 'Hm.' }, { text: 'Hi.' }, { usage }]]);
    const { messageId } = await client.submit('Hello.');
    const end = await client.until(() => client.ends()[0]);

    expect(client.of('user_message_chunk')).toMatchObject([
      { messageId, content: { text: 'Hello.' } },
    ]);
    expect(client.states()).toEqual(['running', 'end_turn']);
    expect(end.usage).toMatchObject({ totalTokens: 17, inputTokens: 10, cachedReadTokens: 2 });
    expect(client.of('agent_thought_chunk')[0].messageId).not.toBe(
      client.of('agent_message_chunk')[0].messageId,
    );
  });

  test.each([
    [new Failure('model_rejected', 'No.'), -32603],
    [new Failure('auth_required', 'No.'), -32000],
    [new Failure('model_rejected', 'No.', { data: { lacks: 'quota' } }), -32003],
    [new Failure('model_unavailable', 'No.', { data: { lacks: 'capacity' } }), -32004],
  ])('that fails once it is stored ends idle with the error (%#)', async (failure, code) => {
    const client = await Client.open([failure]);

    expect(await client.turn()).toMatchObject({
      stopReason: 'error',
      error: { code, message: 'No.' },
    });
  });

  test('with a key runs once, and the key cannot be used for other text', async () => {
    const client = await Client.open(['Hi.']);
    const key = { idempotencyKey: 'k' };
    const [first, second] = await Promise.all([client.submit('A', key), client.submit('A', key)]);

    await expect(client.submit('B', key)).rejects.toMatchObject({ code: -32602 });
    expect(second).toEqual(first);
    await client.until(() => client.ends()[0]);
    expect(client.messages('user_message')).toEqual(['A']);
  });

  test('sent during a turn steers it, and there is one end', async () => {
    const gate = new Deferred();
    const client = await Client.open([[{ text: 'One.' }, { wait: gate.promise }], 'Two.']);

    await client.submit('First.');
    await client.until(() => client.text());
    await client.submit('Second.');
    gate.resolve();
    await client.until(() => client.ends()[0]);

    expect([client.states(), client.messages()]).toEqual([
      ['running', 'end_turn'],
      ['One.', 'Two.'],
    ]);
  });

  test('sent right after a cancel does not hide that cancel', async () => {
    const client = await busy();

    client.notify('session/cancel', { sessionId: client.sessionId });
    await client.submit('Another.');
    await client.until(() => client.ends()[1]);

    expect(client.states()).toEqual(['running', 'cancelled', 'running', 'end_turn']);
  });

  test('whose stream is retried replaces the broken reply, in a replay too', async () => {
    const broke = new Failure('model_unavailable', 'Cut.', { retryable: true });
    const client = await Client.open([[{ text: 'Half' }, { fail: broke }], 'Whole.']);

    await client.submit('Hello.');
    await client.until(() => client.of('notice')[0]);
    await client.core.clock.advance(10_000);
    await client.until(() => client.ends()[0]);

    expect(client.messages()).toEqual(['Whole.']);
    expect((await client.joined(START)).messages()).toEqual(['Whole.']);
  });

  test('sent as steering is echoed, and its failure is told once', async () => {
    const client = await Client.open([new Failure('model_rejected', 'No.'), 'Fine.']);

    await client.ask('_session/steering', { prompt: [{ type: 'text', text: 'Steer.' }] });
    await client.until(() => client.ends()[0]);
    await client.turn();

    expect(client.messages('user_message')).toEqual(['Steer.', 'Go on.']);
    expect([client.ends()[0].stopReason, client.of('notice')]).toEqual(['error', []]);
  });

  test('whose turn is too much to show ends with that error', async () => {
    const core = createCore({ turnCards: 1 });
    const client = await Client.open([WRITE, calls('read_file', { path: 'a.txt' }), HANG], {
      core,
    });

    expect(await client.turn()).toMatchObject({
      error: { data: { code: 'tool_presentation_capacity' } },
    });
    expect([client.states(), client.of('notice')]).toEqual([['running', 'error'], []]);
  });

  test('that was stopped keeps its half reply', async () => {
    const client = await busy();

    client.notify('session/cancel', { sessionId: client.sessionId });
    await client.until(() => client.ends()[0]);
    await client.turn();

    expect(client.messages()).toEqual(['Working', 'Next.']);
  });
});

describe('the usage of an end', () => {
  test('counts a request that was charged and retried', async () => {
    const broke = new Failure('model_unavailable', 'Cut.', { retryable: true });
    const client = await Client.open([
      [{ fail: new ChargedFailure(broke, { usage }) }],
      [{ text: 'Whole.' }, { usage }],
    ]);

    await client.submit('Hello.');
    await client.until(() => client.of('notice')[0]);
    await client.core.clock.advance(10_000);

    expect((await client.until(() => client.ends()[0])).usage.totalTokens).toBe(34);
  });

  test.each([
    ['/compact', 17],
    ['Go on.', 34],
  ])('counts the compaction that "%s" brings', async (text, totalTokens) => {
    const full = { ...usage, input: 125_000 };
    const client = await Client.open((_, index) => [
      { text: index < 2 ? 'word '.repeat(20_000) : 'The gist.' },
      { usage: index === 1 ? full : usage },
    ]);

    await client.turn();
    await client.turn();

    expect((await client.turn(text)).usage).toMatchObject({ totalTokens });
    expect(client.of('compaction_update').at(-1).status).toBe('completed');
  });

  test('counts a prompt during a goal once, in both versions', async () => {
    const gate = new Deferred();
    const client = await Client.open([
      [{ text: 'One.' }, { wait: gate.promise }, { usage }],
      [{ text: 'Two.' }, { usage }],
      [{ text: 'VERDICT: achieved' }, { usage }],
    ]);
    const old = new Client(client.core);

    old.sessionId = client.sessionId;
    await old.request('initialize', { protocolVersion: 1 });
    await old.ask('session/load', { cwd: PROJECT, mcpServers: [] });

    const goal = old.submit('/goal Win');
    await client.until(() => client.text());

    const prompt = old.submit('Use tabs.');
    await client.until(() => client.messages('user_message')[1]);
    gate.resolve();

    const ends = [await goal, await prompt, await client.until(() => client.ends()[0])];

    expect(ends.map((end) => end.usage?.totalTokens)).toEqual([undefined, 51, 51]);
  });
});

describe('work that outlives a resume', () => {
  /** Its command prints nothing. With `fallBehind`, the events from then on never reach the editor. */
  async function running(text: string) {
    const core = createCore({}, 'finish');
    const open = core.runtime.open.bind(core.runtime);
    let isBehind = false;

    jest.spyOn(core.runtime, 'open').mockImplementationOnce(async (...request) => {
      const handle = await open(...request);
      const next = handle.next.bind(handle);

      handle.next = async () => {
        const events = await next();

        return events && isBehind ? handle.next() : events;
      };

      return handle;
    });

    const script = [calls('run_command', { command: 'wait' }), HANG];
    const client = await Client.open(script, { core });

    core.terminal.on('wait', () => {});
    await client.submit(text);

    const command = await client.until(() => core.terminal.commands[0]);

    await core.clock.advance(1000);
    await client.until(() => cardsIn(client.received)[0]?.status === 'in_progress');

    return { client, command, fallBehind: () => (isBehind = true) };
  }

  test.each([START, {}])('may be a lone !command (%j)', async (params) => {
    const { client, command } = await running('!wait');

    await client.ask('session/resume', { cwd: PROJECT, ...params });
    expect(client.states()).toEqual(['running', 'running']);
    command.exit();

    expect((await client.until(() => client.ends()[0])).stopReason).toBe('end_turn');
    expect(cardsIn(client.received)).toMatchObject([{ status: 'completed' }]);
    expect(client.of('terminal_update').at(-1).exitStatus).toBeDefined();
  });

  test.each(['!wait', 'Wait.'])('is in progress for a latecomer (%s)', async (text) => {
    const { client } = await running(text);
    const late = await client.joined(START);

    expect(late.states()).toEqual(['running']);
    expect(cardsIn(late.received)).toMatchObject([
      { status: 'in_progress', capabilities: { cancel: {} } },
    ]);
  });

  test.each([
    ['Wait.', ['running', 'running']],
    ['!wait', ['running', 'end_turn', 'idle']],
  ])('is given the end that came just before it (%s)', async (text, states) => {
    const { client, command, fallBehind } = await running(text);

    fallBehind();
    command.exit();
    await client.core.clock.advance(1000);
    await client.ask('session/resume', { cwd: PROJECT });

    expect(client.states()).toEqual(states);
    expect(cardsIn(client.received)).toMatchObject([{ status: 'completed' }]);
    expect(client.of('terminal_update').at(-1).exitStatus).toMatchObject({ exitCode: 0 });
  });
});

describe('a command', () => {
  test.each([
    ['/status', 'end_turn'],
    ['/clear', 'end_turn'],
    ['/btw Why?', 'error'],
  ])('such as %s runs and ends as %s', async (text, end) => {
    const client = await Client.open([new Failure('model_rejected', 'No.')]);

    await client.turn(text);

    expect([client.states(), client.messages('user_message')]).toEqual([['running', end], [text]]);
  });

  test('beside a turn leaves it running, and its failure is a notice', async () => {
    const client = await busy();

    client.core.model.script = [new Failure('model_rejected', 'No.')];
    await client.submit('/btw Why?');

    expect(await client.until(() => client.of('notice')[0])).toMatchObject({ description: 'No.' });
    expect(client.states()).toEqual(['running']);
  });

  test('that waits for the turn is called off by a cancel', async () => {
    const client = await busy();
    const held = client.submit('/clear');

    await client.request('session/list');
    client.notify('session/cancel', { sessionId: client.sessionId });

    await expect(held).rejects.toMatchObject({ code: -32800 });
    expect(client.messages('user_message')).toEqual(['Work.']);
  });
});

describe('a question', () => {
  test('for permission has a title and a patch, and the turn waits for it', async () => {
    const handlers = { 'session/request_permission': choose('allow_once') };
    const client = await Client.open([WRITE, 'Done.'], { mode: 'default', handlers });

    await client.turn();

    const [{ title, subject }] = client.calls('session/request_permission');

    expect(title).toContain('a.txt');
    expect(subject.toolCall.content).toMatchObject([
      {
        changes: [{ operation: 'add', path: '/project/a.txt' }],
        patch: { text: expect.stringContaining('+one') },
      },
    ]);
    expect(client.states()).toEqual(['running', 'requires_action', 'running', 'end_turn']);
  });

  test('with an unknown outcome approves nothing', async () => {
    const handlers = { 'session/request_permission': () => ({ outcome: { outcome: '_yes' } }) };
    const client = await Client.open([WRITE, 'Done.'], { mode: 'default', handlers });

    await client.turn();

    expect(cardsIn(client.received)[0].status).not.toBe('completed');
  });

  test('is withdrawn by a cancel, and its call is cancelled', async () => {
    const client = await Client.open([WRITE], {
      mode: 'default',
      handlers: { 'session/request_permission': never },
    });

    await client.submit('Write.');
    await client.until(() => client.calls('session/request_permission')[0]);
    client.notify('session/cancel', { sessionId: client.sessionId });

    expect(await client.until(() => client.ends()[0])).toMatchObject({ stopReason: 'cancelled' });
    expect(client.calls('$/cancel_request')).toHaveLength(1);
    expect(cardsIn(client.received)).toMatchObject([{ status: 'cancelled' }]);
  });

  test('that is open when the editor goes is the state of the next resume, and is asked again', async () => {
    const client = await Client.open([WRITE, 'Done.'], {
      mode: 'default',
      handlers: { 'session/request_permission': never },
    });

    await client.submit('Write.');
    await client.until(() => client.calls('session/request_permission')[0]);
    await client.server.close();

    const next = await Client.initialized(client.core);

    next.sessionId = client.sessionId;
    next.handlers['session/request_permission'] = choose('allow_once');
    await next.ask('session/resume', { cwd: PROJECT, ...START });
    await next.until(() => next.ends()[0]);

    expect(next.states()[0]).toBe('requires_action');
    expect(next.states().slice(-2)).toEqual(['running', 'end_turn']);
  });
});

describe('a session', () => {
  test('resumed at a question goes on, without a false end', async () => {
    const client = await Client.open([WRITE, 'Done.'], {
      mode: 'default',
      handlers: { 'session/request_permission': never },
    });
    await client.submit('Write.');
    await client.until(() => client.calls('session/request_permission')[0]);
    client.handlers['session/request_permission'] = choose('allow_once');
    await client.ask('session/resume', { cwd: PROJECT, ...START });
    await client.until(() => client.states().includes('end_turn'));

    expect(client.ends()).toHaveLength(1);
    expect(cardsIn(client.received)).toMatchObject([{ status: 'completed' }]);
  });

  test.each(['session/close', 'session/delete'])(
    'reports its cancel before %s is answered',
    async (method) => {
      const client = await busy();

      await client.ask(method);

      expect(client.states()).toEqual(['running', 'cancelled']);
    },
  );

  test('that is taken away during a turn ends it with an error', async () => {
    const client = await busy();

    await client.core.runtime.dispose();

    expect(await client.until(() => client.ends()[0])).toMatchObject({
      error: { data: { code: 'session_ended' } },
    });
  });

  test('opens with its commands, and with the options that it was given', async () => {
    const client = await Client.open([], { mode: 'plan' });
    const { configOptions } = await client.request('session/options', { cwd: PROJECT });

    expect(client.setup.availableCommands).toContainEqual(
      expect.objectContaining({ name: 'status' }),
    );
    expect(client.setup.configOptions[0]).toMatchObject({ configId: 'mode', currentValue: 'plan' });
    expect(configOptions[0]).toMatchObject({ configId: 'mode', currentValue: 'default' });
  });

  test('resumed without a cursor sends only its state', async () => {
    const client = await Client.open(['Hi.']);

    await client.turn();
    const next = await client.joined();

    expect([next.states(), next.messages()]).toEqual([['idle'], []]);
  });

  test('replayed to an editor that has it already doubles nothing', async () => {
    const client = await Client.open([WRITE, 'Hi.']);

    await client.turn('Hello.');
    await client.ask('session/resume', { cwd: PROJECT, ...START });

    expect([client.messages('user_message'), client.messages()]).toEqual([['Hello.'], ['Hi.']]);
  });

  test('replays each subagent with a marker of its own', async () => {
    const client = await Client.open([calls('delegate', { task: 'Look.' }), 'Seen.', 'Done.']);

    await client.turn();

    const [{ sessionId: childId }] = client.of('subagent_update');
    const next = await client.joined(START);

    expect(client.states(childId)).toEqual(['running', 'end_turn']);
    expect(next.of('replay_complete', childId)).toHaveLength(1);
    expect(next.states(childId)).toEqual(['idle']);
  });

  test('lists a background subagent, and runs by itself when that reports', async () => {
    const gate = new Deferred();
    const client = await Client.open(({ messages }, index) => {
      if (index === 0) return calls('delegate', { task: 'Look.', background: true });

      return JSON.stringify(messages).includes('Go on.')
        ? 'Noted.'
        : [{ wait: gate.promise }, { text: 'Seen.' }];
    });

    expect((await client.turn()).background).toMatchObject([{ type: 'subagent' }]);
    gate.resolve();

    expect(await client.until(() => client.ends()[1])).toMatchObject({
      stopReason: 'end_turn',
      background: [],
    });
  });

  test('forks at the cursor of a prompt', async () => {
    const client = await Client.open(['One.', 'Two.']);

    await client.turn('First.');
    await client.turn('Second.');

    const { cursorId } = client.of('cursor_update')[1];
    const { sessionId } = await client.ask('session/fork', { cwd: PROJECT, cursorId });

    expect((await client.joined({ sessionId, ...START })).messages()).toEqual(['One.']);
  });

  test('is watched from both versions at once, and takes prompts from either', async () => {
    const client = await Client.open(['One.', [{ text: 'Two.' }, { usage }]]);
    const old = new Client(client.core);

    old.sessionId = client.sessionId;
    await old.request('initialize', { protocolVersion: 1 });
    await old.ask('session/load', { cwd: PROJECT, mcpServers: [] });
    await client.turn('First.');

    expect(await old.submit('Second.')).toMatchObject({
      stopReason: 'end_turn',
      usage: { outputTokens: 5 },
    });
    await client.until(() => client.ends()[1]);
    expect([old.messages(), client.messages()]).toEqual([
      ['One.', 'Two.'],
      ['One.', 'Two.'],
    ]);
  });

  test.each([1, 2])('offers the service tier as the speed in version %i', async (version) => {
    const client = new Client();
    const { model } = client.core;

    model.models = model.models.map((info) => ({ ...info, serviceTiers: ['flex'] }));
    await client.request('initialize', { protocolVersion: version, info: INFO });

    const { configOptions } = await client.request('session/new', { cwd: PROJECT, mcpServers: [] });

    expect(configOptions).toContainEqual(
      expect.objectContaining({
        [version === 1 ? 'id' : 'configId']: 'service_tier',
        category: 'speed',
      }),
    );
  });

  test('of version 1 takes initial options too', async () => {
    const old = new Client();
    const configOptions = [{ configId: 'mode', value: 'plan' }];

    await old.request('initialize', { protocolVersion: 1 });

    expect(
      (await old.request('session/new', { cwd: PROJECT, mcpServers: [], configOptions })).modes
        .currentModeId,
    ).toBe('plan');
    expect((await old.request('session/options', { cwd: PROJECT })).configOptions[0].id).toBe(
      'mode',
    );
  });
});

test.each([
  ['session/new', { cwd: 'relative' }, -32602],
  ['session/new', { mcpServers: [{ type: 'sse', name: 'a', url: 'http://127.0.0.1:1' }] }, -32602],
  ['session/new', { mcpServers: [{ type: 'stdio', name: 'a', command: 'serve' }] }, -32602],
  ['session/resume', { replayFrom: { type: 'message' } }, -32602],
  ['session/resume', { sessionId: 'none' }, -32002],
  ['session/fork', { cursorId: 'none' }, -32602],
  ['session/prompt', { prompt: [{ type: 'skill', name: 'a' }] }, -32602],
  ['session/prompt', { prompt: [{ type: 'text', text: 'A' }], idempotencyKey: '' }, -32602],
  ['session/set_config_option', { configId: 'mode', type: 'boolean', value: true }, -32602],
  ['session/list', { archived: '_some' }, -32602],
  ['tool_call/cancel', { toolCallId: 'none' }, -32602],
  ['terminal/cancel', { sessionId: 'none', terminalId: 'none' }, -32002],
  ['session/load', {}, -32601],
  ['session/archive', {}, -32601],
])('%s with %j is refused as %i, and the session goes on', async (method, params, code) => {
  const client = await Client.open(['Hi.']);

  await expect(client.ask(method, { cwd: PROJECT, ...params })).rejects.toMatchObject({ code });
  expect((await client.turn()).stopReason).toBe('end_turn');
});
