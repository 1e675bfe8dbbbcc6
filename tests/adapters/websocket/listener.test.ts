import { once } from 'node:events';
import { connect } from 'node:net';
import { afterEach, describe, expect, test } from '@jest/globals';
import type { ClientOptions, WebSocket } from 'ws';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import {
  listenAddress,
  originNamed,
  serverUrl,
} from '../../../src/adapters/websocket/addresses.js';
import { GREETING_HEADER, LINK_PROTOCOL } from '../../../src/adapters/websocket/greeting.js';
import type { Link } from '../../../src/adapters/websocket/link.js';
import { Gate } from '../../../src/adapters/websocket/server/gate.js';
import { Listener } from '../../../src/adapters/websocket/server/listener.js';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import { endOf, letters, testAmount, testTime } from '../../support/limit-tests.js';
import { dial, TOKEN } from '../../support/served.js';
import { until } from '../../support/trial.js';

const authorization = `Bearer ${TOKEN}`;
const cleanups: (() => unknown)[] = [];

afterEach(() => Promise.all(cleanups.splice(0).map((cleanUp) => cleanUp())));

async function listen(limits: Limits = DEFAULT_LIMITS, isWorthKeeping = true, token = TOKEN) {
  const clock = new FakeClock();
  const links: Link[] = [];

  const listener = new Listener({
    clock,
    limits,
    logger: { log: () => {} },
    gate: new Gate(token, ['https://app.example.com']),
    accept: (link) => links.push(link),
    isWorthKeeping: () => isWorthKeeping,
  });

  const { port } = await listener.listen({ host: '127.0.0.1', port: 0 });

  cleanups.push(() => Promise.all([listener.close(), clock.advance(1000)]));

  const open = (options?: ClientOptions, protocols?: string[]) =>
    dial(`ws://127.0.0.1:${port}/acp`, options, protocols);

  const bridge = (resumes = false) => {
    const greeting = JSON.stringify({ name: 'a'.repeat(32), link: 1, resumes, machine: '' });

    return open({ headers: { authorization, [GREETING_HEADER]: greeting } }, [LINK_PROTOCOL]);
  };

  const cut = (socket: WebSocket) => (socket.terminate(), once(links[0]!, 'cut'));

  return { clock, links, listener, port, open, bridge, cut };
}

const stateOf = (link: Link) => (link.destroyed ? 'dropped' : 'kept');

describe('who gets in', () => {
  test.each<[string, ClientOptions, string[], string]>([
    ['no token', { headers: {} }, [], '401'],
    ['a wrong token', { headers: { authorization: `${authorization}x` } }, [], '401'],
    ['a wrong subprotocol', { headers: {} }, ['acp.v1', 'bearer.wrong'], '401'],
    ["a browser's token", { headers: {} }, ['acp.v1', `bearer.${TOKEN}`], 'done'],
    ['a foreign page', { origin: 'https://other.example' }, [], '403'],
    ['a page without an origin', { origin: 'null' }, [], '403'],
    ['a page of another port', { origin: 'http://127.0.0.1:1' }, [], '403'],
    [
      'a page whose name points here',
      { origin: 'http://other.example', headers: { authorization, host: 'other.example' } },
      [],
      '403',
    ],
    ['an allowed page', { origin: 'https://app.example.com' }, [], 'done'],
    ['a bridge without a greeting', {}, [LINK_PROTOCOL], '400'],
  ])('%s', async (_, options, protocols, end) => {
    const { open } = await listen();

    expect(await endOf(open(options, protocols))).toContain(end);
  });

  test("a browser's token may be percent-encoded, and is not sent back needlessly", async () => {
    const token = 'made/up+token%41==';
    const { open } = await listen(DEFAULT_LIMITS, true, token);
    const socket = await open({ headers: {} }, [`bearer.${encodeURIComponent(token)}`, 'own']);

    expect(socket.protocol).toBe('own');
    await expect(open({ headers: {} }, ['bearer.%'])).rejects.toThrow('401');
  });

  test('the health route needs no token, and tells of draining', async () => {
    const { port, listener } = await listen();
    const statusOf = async (path: string) =>
      (await fetch(`http://127.0.0.1:${port}${path}`)).status;

    expect(await Promise.all(['/health', '/acp', '/'].map(statusOf))).toEqual([200, 401, 404]);
    listener.drain();
    expect(await statusOf('/health')).toBe(503);
  });
});

describe('bounds', () => {
  testAmount('serverConnections', 3, ['done', /503/], async (amount, limits) => {
    const { open } = await listen(limits);

    return endOf(Promise.all(Array.from({ length: amount }, () => open())));
  });

  testAmount(
    'serverFrameBytes',
    999,
    ['taken', /^1009.*serverFrameBytes/],
    async (size, limits) => {
      const { open, links } = await listen(limits);
      const socket = await open();

      socket.send(letters(size));

      return Promise.race([
        once(links[0]!, 'data').then(() => 'taken'),
        once(socket, 'close').then((end) => end.join()),
      ]);
    },
  );

  test('serverStrangers and serverGreetingSeconds end sockets that only wait', async () => {
    const { port, clock, open } = await listen({ ...DEFAULT_LIMITS, serverStrangers: 2 });
    const [first, second] = [connect(port, '127.0.0.1'), connect(port, '127.0.0.1')];

    await until(() => clock.pendingTimers === 2);
    await Promise.all([open(), once(first.resume(), 'close')]);
    await clock.advance(DEFAULT_LIMITS.serverGreetingSeconds * 1000 - 1);
    expect(second.resume().destroyed).toBe(false);
    await Promise.all([clock.advance(1), once(second, 'close')]);
  });

  test('a client that answers no ping is dropped, and one that does stays', async () => {
    const { open, links, clock } = await listen();
    const [dead, alive] = [await open({ autoPong: false }), await open()];
    const closed = once(dead, 'close');

    for (let ping = 0; ping < 5; ping++) {
      await Promise.all([once(alive, 'ping'), clock.advance(5000)]);
      alive.send('{}');
      await once(links[1]!, 'data');
    }

    await closed;
    expect(links.map(stateOf)).toEqual(['dropped', 'kept']);
  });

  test('a client that leaves a probe unanswered is away until it speaks, and is kept', async () => {
    const { open, links, clock } = await listen();
    const socket = await open({ autoPong: false });
    const link = links[0]!;

    link.probe();
    await clock.advance(1000);
    expect(link.isAway).toBe(false);
    await clock.advance(1000);
    expect([link.isAway, stateOf(link)]).toEqual([true, 'kept']);

    socket.pong();
    await once(link, 'presence');
    expect(link.isAway).toBe(false);
  });

  test('a client that sends but never reads is dropped', async () => {
    const { open, links, clock } = await listen({ ...DEFAULT_LIMITS, updateWriteSeconds: 7 });
    const socket = await open();
    const closed = once(links[0]!, 'close');

    socket.pause();
    links[0]!.write(`${letters(24 << 20)}\n`);
    await clock.advance(5000);
    socket.send('{}');
    await once(links[0]!, 'data');
    await Promise.all([clock.advance(5000), closed]);
    socket.terminate();

    expect(stateOf(links[0]!)).toBe('dropped');
  });
});

describe("a bridge's link", () => {
  testTime('serverResumeSeconds', 7, ['kept', 'dropped'], async (limits) => {
    const { bridge, cut, clock, links } = await listen(limits);

    await cut(await bridge());

    return { clock, look: () => stateOf(links[0]!) };
  });

  test('is away from soon after a cut until it is resumed', async () => {
    const { bridge, cut, clock, links } = await listen();

    await cut(await bridge());
    await clock.advance(2000);
    expect(links[0]!.isAway).toBe(true);
    await bridge(true);
    expect(links[0]!.isAway).toBe(false);
  });

  test('is let go at once if no work depends on it, and cannot be resumed then', async () => {
    const { bridge, cut, clock } = await listen(DEFAULT_LIMITS, false);

    await cut(await bridge());
    await clock.advance(1000);
    await expect(bridge(true)).rejects.toThrow('410');
  });

  testAmount('serverResendBytes', 99, ['kept', 'dropped'], async (amount, limits) => {
    const { bridge, cut, links } = await listen(limits);

    await cut(await bridge());
    links[0]!.write(letters(amount));
    links[0]!.write('more');

    return stateOf(links[0]!);
  });

  test('sends again just what did not arrive', async () => {
    const { bridge, cut, links } = await listen();

    await cut(await bridge());
    for (const line of ['one\n', 'two\n']) links[0]!.write(line);

    const socket = await bridge(true);
    const frames: string[] = [];

    socket.on('message', (data) => frames.push(`${data}`)).send('1');
    await until(() => frames.includes('two\n'));

    expect(frames).not.toContain('one\n');
  });
});

describe('addresses', () => {
  test('are read in their usual forms', () => {
    expect(['80', ':80', '[::1]:80'].map((text) => listenAddress(text).host)).toEqual([
      '127.0.0.1',
      '127.0.0.1',
      '::1',
    ]);
    expect(originNamed('tauri://localhost/page')).toBe('tauri://localhost');
    expect(serverUrl('https://example.com', false).href).toBe('wss://example.com/acp');
    expect(serverUrl('ws://example.com/a', true).href).toBe('ws://example.com/a');
    expect(() => originNamed('*')).toThrow('one origin');
  });

  test.each([
    ['sesame', 'must be a ws:// or wss:// address'],
    ['wss://me:sesame@example.com', 'takes no name or password'],
    ['ws://example.com/?sesame', '--cleartext'],
    ['ws://127.0.0.1.example.com/?sesame', '--cleartext'],
  ])('%s is refused, and not repeated', (text, advice) => {
    expect(() => serverUrl(text, false)).toThrow(advice);
    expect(() => serverUrl(text, false)).not.toThrow('sesame');
  });
});
