import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { Bridge } from '../../../src/adapters/websocket/client/bridge.js';
import { Dialer } from '../../../src/adapters/websocket/client/dialer.js';
import { Uplink } from '../../../src/adapters/websocket/client/uplink.js';
import { Failure } from '../../../src/domain/base/failure.js';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import { cardsIn, type Json, textIn, updatesIn } from '../../support/editor.js';
import { endOf, testTime } from '../../support/limit-tests.js';

const sessionId = 'session_1';
const DOWN = new Failure('unreachable', 'It is down.', { retryable: true });

/** A bridge with an open session, between two ends that the test plays. */
async function bridged(protocolVersion = 1, limits: Limits = DEFAULT_LIMITS) {
  const clock = new FakeClock();
  const toServer: Json[] = [];
  const toEditor: Json[] = [];
  const send = (line: string) => void toServer.push(JSON.parse(line));
  const uplink = {
    name: 'name',
    isConnected: true,
    send,
    restart: () => void (uplink.isConnected = false),
  };
  const bridge = new Bridge({
    clock,
    limits,
    uplink,
    toEditor: async (it) => void toEditor.push(it),
  });
  let count = 0;

  const editor = (message: Json) => bridge.fromEditor({ jsonrpc: '2.0', ...message });
  const server = (message: Json) => bridge.onLines(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const sent = (method: string) => toServer.filter((message) => message.method === method);

  const ends = {
    clock,
    bridge,
    uplink,
    toServer,
    toEditor,
    editor,
    server,
    sent,

    /** Returns a look at its answer. */
    ask(method: string, params: Json = {}) {
      const id = ++count;

      editor({ id, method, params: { sessionId, ...params } });

      return () => toEditor.find((message) => message.id === id && !message.method);
    },

    async answer(method: string, reply: Json = { result: {} }) {
      await server({ id: sent(method).at(-1).id, ...reply });
      await clock.settle();
    },

    update: (update: Json) => server({ method: 'session/update', params: { sessionId, update } }),

    lose() {
      uplink.isConnected = false;
      bridge.onLost(undefined);
      toServer.length = 0;
    },

    async greet() {
      uplink.isConnected = true;
      bridge.onLink();
      await ends.answer('initialize');
    },
  };

  bridge.onLink();
  ends.ask('initialize');
  await ends.answer('initialize', { result: { protocolVersion } });
  ends.ask('session/new', {
    sessionId: undefined,
    cwd: '/asked',
    _meta: { 'berth/permissions': { allow: ['fetch_url'], resumeMode: 'careful' } },
  });
  await ends.answer('session/new', { result: { sessionId } });
  await ends.update({
    sessionUpdate: 'session_info_update',
    _meta: { 'berth/place': { seq: 7, cwd: '/real' } },
  });

  return ends;
}

describe('after a lost link', () => {
  test('a prompt that was sent is followed, and one that was not waits for the session', async () => {
    const { ask, lose, greet, answer, sent, toServer } = await bridged();
    const first = ask('session/prompt');
    const inputId = sent('session/prompt')[0].params._meta['berth/input'];

    lose();
    ask('session/prompt', { prompt: 'second' });
    await greet();

    expect(toServer.at(-1).params).toEqual({
      sessionId,
      cwd: '/real',
      _meta: {
        'berth/permissions': { allow: ['fetch_url'] },
        'berth/place': { seq: 7, inputIds: [inputId], wantsStop: false },
      },
    });

    await answer('session/resume');
    await answer('_berth/follow', { result: { stopReason: 'end_turn' } });

    expect(first().result).toEqual({ stopReason: 'end_turn' });
    expect(sent('session/prompt').map(({ params }) => params.prompt)).toEqual(['second']);
  });

  test('only what is safe to repeat is sent again', async () => {
    const { ask, lose, greet, answer, sent } = await bridged(2);
    const [steering] = ['_session/steering', 'session/prompt', 'session/list'].map((it) => ask(it));
    const { idempotencyKey } = sent('session/prompt')[0].params;

    lose();
    await greet();
    await answer('session/resume');

    expect(steering!().error.data.code).toBe('outcome_unknown');
    expect([sent('_session/steering').length, sent('session/list').length]).toEqual([0, 1]);
    expect(idempotencyKey).toEqual(expect.any(String));
    expect(sent('session/prompt')).toMatchObject([{ params: { idempotencyKey } }]);
  });

  test('a cancel is answered meanwhile, and delivered afterwards', async () => {
    const { ask, editor, lose, greet, answer, clock, sent } = await bridged();
    const running = ask('session/prompt');

    lose();

    const held = ask('session/prompt');

    editor({ method: 'session/cancel', params: { sessionId } });
    await clock.advance(DEFAULT_LIMITS.cancelAnswerSeconds * 1000);
    await greet();
    await answer('session/resume');

    expect([running(), held()].map(({ result }) => result.stopReason)).toEqual([
      'cancelled',
      'cancelled',
    ]);
    expect(sent('session/resume')[0].params._meta['berth/place'].wantsStop).toBe(true);
    expect(sent('session/prompt')).toEqual([]);
  });

  test("the editor's terminals are released, also one that starts too late", async () => {
    const { server, editor, lose, toEditor, toServer } = await bridged();

    for (const id of [0, 1]) await server({ id, method: 'terminal/create', params: { sessionId } });
    editor({ id: 0, result: { terminalId: 'early' } });
    lose();
    editor({ id: 1, result: { terminalId: 'late' } });

    expect(toEditor.filter(({ method }) => method === 'terminal/release')).toMatchObject([
      { params: { sessionId, terminalId: 'early' } },
      { params: { sessionId, terminalId: 'late' } },
    ]);
    expect(toServer).toEqual([]);
  });

  test('text that comes again is cut, however it is split, but a load shows all', async () => {
    const { update, lose, greet, answer, ask, toEditor } = await bridged();
    const say = (text: string) =>
      update({
        sessionUpdate: 'agent_message_chunk',
        messageId: 'm',
        content: { type: 'text', text },
      });

    await say('\n\nOne tw');
    lose();
    await greet();
    for (const text of ['One', ' two', ' three.']) await say(text);
    await answer('session/resume');
    ask('session/load');
    await say('One two three.');

    expect(textIn(toEditor)).toBe('\n\nOne two three.One two three.');
  });

  test('a session that another server owns is waited for, then its prompt fails truthfully', async () => {
    const { ask, update, lose, greet, answer, clock, sent, toEditor } = await bridged();
    const locked = { error: { code: -32603, message: 'It is open.', data: { retryable: true } } };
    const prompt = ask('session/prompt');

    await update({ sessionUpdate: 'tool_call', toolCallId: 'call', status: 'pending' });
    lose();
    await greet();
    await answer('session/resume', locked);
    await clock.advance(DEFAULT_LIMITS.serverReconnectSeconds * 1000);
    expect(prompt()).toBeUndefined();
    await answer('session/resume', locked);

    expect(prompt().error).toMatchObject({
      message: expect.stringMatching(/It is open.*may have run/),
      data: { code: 'outcome_unknown' },
    });
    expect(cardsIn(toEditor)).toMatchObject([{ status: 'failed' }]);

    // The next request tries again.
    ask('session/prompt');
    await answer('session/resume');
    expect([sent('session/resume').length, sent('session/prompt').length]).toEqual([3, 1]);
  });

  test('background work that ended meanwhile ends once, with its result if it has one', async () => {
    const { update, lose, greet, answer, toEditor } = await bridged(2);
    const state = (state: string, background: Json[] = []) =>
      update({ sessionUpdate: 'state_update', state, background });
    const card = (toolCallId: string, status: string) =>
      update({ sessionUpdate: 'tool_call_update', toolCallId, status });

    await update({ sessionUpdate: 'terminal_update', terminalId: 'server' });
    await state('running', [{ type: 'subagent' }, { type: 'terminal', terminalId: 'server' }]);
    for (const id of ['recorded', 'unrecorded']) await card(id, 'in_progress');
    lose();
    await greet();
    await state('idle');
    await card('recorded', 'completed');
    await answer('session/resume');

    expect(updatesIn(toEditor).slice(4)).toMatchObject([
      { terminalId: 'server', exitStatus: {} },
      { state: 'idle' },
      { toolCallId: 'recorded', status: 'completed' },
      { toolCallId: 'unrecorded', status: 'failed' },
    ]);
  });

  test('work of version 2 is told of the wait, and ends as an error if no server comes', async () => {
    const { update, lose, bridge, toEditor } = await bridged(2);

    await update({ sessionUpdate: 'state_update', state: 'running' });
    await update({ sessionUpdate: 'terminal_update', terminalId: 'call' });
    lose();
    bridge.onDelay();
    bridge.onFailure(DOWN);
    bridge.onFailure(DOWN);

    expect(updatesIn(toEditor).slice(2)).toMatchObject([
      { sessionUpdate: 'notice' },
      { terminalId: 'call', exitStatus: {} },
      { state: 'idle', stopReason: 'error', error: { data: { code: 'outcome_unknown' } } },
    ]);
  });
});

describe('a server that turns a prompt away', () => {
  const refusal = (code: string) => ({ error: { code: -32603, message: 'No.', data: { code } } });

  test.each([1, 2])('as it stops is left for another once idle, in version %d', async (version) => {
    const { ask, answer, lose, greet, sent, uplink } = await bridged(version);

    ask('session/list');

    const prompt = ask('session/prompt');

    await answer('session/prompt', refusal('draining'));
    ask('session/list');
    expect([prompt(), sent('session/prompt').length]).toEqual([undefined, 1]);

    for (const { id } of sent('session/list')) {
      expect(uplink.isConnected).toBe(true);
      await answer('session/list', { id, result: {} });
    }

    expect(uplink.isConnected).toBe(false);
    lose();
    await greet();
    await answer('session/resume');
    await answer('session/prompt');
    expect(prompt().result).toEqual({});
  });

  test.each([1, 2])(
    'as it has lost the session is rejoined by the next, in version %d',
    async (version) => {
      const { ask, answer, update, sent, toEditor } = await bridged(version);
      const lost = refusal('session_lost');

      ask('session/prompt');
      await answer('session/prompt', version === 1 ? lost : undefined);
      if (version === 2) await update({ sessionUpdate: 'state_update', state: 'idle', ...lost });

      ask('session/prompt');
      expect(sent('session/prompt')).toHaveLength(1);
      if (version === 2)
        await update({ sessionUpdate: 'state_update', state: 'idle', ...refusal('interrupted') });
      await answer('session/resume');
      expect(sent('session/prompt')).toHaveLength(2);
      expect(JSON.stringify(toEditor)).not.toContain('interrupted');
    },
  );
});

testTime('serverReconnectSeconds', 0.05, [0, 1], async (limits) => {
  const clock = new FakeClock();
  const socket: Json = new EventEmitter();
  const wires: Json[] = [{ socket, raw: {} }];
  const dial = async () => wires.pop() ?? Promise.reject(DOWN);
  const uplink = new Uplink({ clock, limits, dialer: { dial }, wishes: {} });
  const nothing = () => {};
  let failures = 0;

  const listener = {
    ...{ onLink: nothing, onResumed: nothing, onLost: nothing, onDelay: nothing },
    onLines: async () => {},
    onFailure: () => void (failures += 1),
  };

  Object.assign(socket, { send: nothing, resume: nothing });
  await uplink.connect(listener);
  void uplink.keepUp(listener);
  socket.emit('close', 1006, '');

  return { clock, look: () => failures };
});

test("a balancer's cookies are returned until it takes them back", async () => {
  const heard: unknown[] = [];
  const cookies = [['node=a; Path=/; HttpOnly', 'zone=b'], ['node=c', 'zone=; Max-Age=0'], []];

  const balancer = createServer(({ headers }, response) => {
    heard.push(headers.cookie);
    response.writeHead(503, { 'set-cookie': cookies.shift() }).end();
  });

  await once(balancer.listen(0, '127.0.0.1'), 'listening');

  const url = new URL(`ws://127.0.0.1:${(balancer.address() as AddressInfo).port}`);
  const tokenFor = async () => 'token';
  const dialer = new Dialer({ clock: new FakeClock(), limits: DEFAULT_LIMITS, url, tokenFor });
  const greeting = { name: '', link: 1, resumes: false, machine: '' };

  while (heard.length < 3) {
    expect(await endOf(dialer.dial(greeting, new AbortController().signal))).toContain('503');
  }

  balancer.close();
  expect(heard).toEqual([undefined, 'node=a; zone=b', 'node=c']);
});
