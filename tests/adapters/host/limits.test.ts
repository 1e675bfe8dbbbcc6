import { describe, expect, test } from '@jest/globals';
import { CANCEL, SET_TITLE } from '../../../src/adapters/host/protocol.js';
import { RpcChannel } from '../../../src/adapters/host/rpc-channel.js';
import { Admissions } from '../../../src/adapters/host/server/client-connection.js';
import { EventBacklog } from '../../../src/adapters/host/server/event-backlog.js';
import {
  withoutLargeResult,
  rangeOf,
} from '../../../src/adapters/host/server/served-subscription.js';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { DEFAULT_LIMITS, type Limits } from '../../../src/domain/base/limits.js';
import { approximateSize } from '../../../src/domain/base/text/size.js';
import { createMemoryHost } from './memory-host.js';
import { Wire } from './network.js';

const NEVER = () => new Promise<never>(() => {});
const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));
const limitsWith = (limits: Partial<Limits>) => ({ ...DEFAULT_LIMITS, ...limits });

const delta = (seq: number, text: string): StoredEvent => ({
  type: 'message_delta',
  messageId: 'message',
  channel: 'text',
  offset: 0,
  text,
  seq,
  at: 0,
});

/** Two ends of a link, of which the host's answers a title as it is told to. */
function linked(limits: Partial<Limits>, answer: (title: string) => string | Promise<string>) {
  const fakes = createMemoryHost(limits);
  const wire = new Wire(fakes.network);
  const host = new RpcChannel(wire.end('host'), fakes);
  const client = new RpcChannel(wire.end('client'), fakes);

  host.serve(SET_TITLE, ({ title }) => answer(title));
  host.start();
  client.start();

  const ask = (title = '', seconds?: number) =>
    client.request(SET_TITLE, { sessionId: 's', title }, { seconds }).catch(({ code }) => code);

  return { ...fakes, host, client, ask };
}

describe('a link', () => {
  test('carries a request of just one frame, and refuses one byte more', async () => {
    const { ask, network } = linked({ hostFrameBytes: 1000 }, () => 'taken');

    await ask();
    const title = 'x'.repeat(1000 - network.frames[0].text.length);

    expect(await ask(title)).toBe('taken');
    expect(await ask(`é${title.slice(1)}`)).toBe('host_protocol');
    expect(await ask()).toBe('taken');
  });

  test('turns an answer that is one byte beyond a frame into an error', async () => {
    const { ask, network } = linked({ hostFrameBytes: 1000 }, (count) => 'x'.repeat(Number(count)));

    await ask('0');
    const room = 1000 - network.frames[1].text.length;

    expect(await ask(String(room))).toHaveLength(room);
    expect(await ask(String(room + 1))).toBe('host_protocol');
  });

  test('bears its open requests, with notifications beside them, and closes at one more', async () => {
    const { ask, host, client, settle } = linked({ hostOpenRequests: 2 }, NEVER);

    void ask();
    void ask();
    client.notify(CANCEL, { id: 99 });
    await settle();
    expect(host.isOpen).toBe(true);

    expect(await ask()).toBe('host_link_lost');
  });

  test('closes when a request has gone unanswered for its time', async () => {
    const { ask, client, clock } = linked({}, NEVER);
    const answer = ask('', 60);

    await clock.advance(59_999);
    expect(client.isOpen).toBe(true);

    await clock.advance(1);
    expect(await answer).toBe('host_link_lost');
  });

  test('is closed by the host if no hello comes in time', async () => {
    const { network, clock, openClient } = createMemoryHost();
    const wire = new Wire(network);

    await openClient();
    network.server!.accept(wire.end('host'));

    await clock.advance(19_999);
    expect(wire.isCut).toBe(false);

    await clock.advance(1);
    expect(wire.isCut).toBe(true);
  });
});

describe('a host that takes links but never answers', () => {
  test('is tried five times for a request', async () => {
    const { network, clock } = createMemoryHost();

    network.fate = () => 'drop';
    const listing = network.client().list({});
    listing.catch(() => {});
    await clock.advance(200_000);

    expect(network.wires).toHaveLength(5);
    await expect(listing).rejects.toMatchObject({ code: 'host_link_lost' });
  });

  test('is tried five times before the running prompt fails', async () => {
    const { network, clock, openClient, model, settle } = createMemoryHost();
    const editor = await openClient();
    let outcome: string | undefined;

    model.script = [[{ hang: true }]];
    void editor.prompt().then((answer) => (outcome = answer));
    await settle();
    network.fate = () => 'drop';

    await clock.advance(60_000 + 5 * 20_000 - 1);
    expect(outcome).toBeUndefined();

    await clock.advance(1);
    expect(outcome).toBe('host_lost');
  });
});

test('the last query about a lost start still settles it', async () => {
  const { model, network, openClient, clock } = createMemoryHost();
  const editor = await openClient();

  model.script = ['Once.'];
  network.fate = ({ method, isResponse }) => {
    const isEarlyQuery = method === 'input/query' && network.requests(method).length < 5;

    return isResponse && (method === 'session/submit' || isEarlyQuery) ? 'cut' : undefined;
  };

  const outcome = editor.prompt();
  await clock.advance(5000);

  expect(await outcome).toBe('end_turn');
  expect(network.requests('input/query')).toHaveLength(5);
});

test('the host remembers its latest admissions, and no more', async () => {
  const admissions = new Admissions(2);

  for (const id of ['a', 'b']) await admissions.admit(id, async () => 'started');
  expect(await admissions.query('a')).toBe('started');

  await admissions.admit('c', async () => 'injected');
  expect([await admissions.query('b'), admissions.query('a')]).toEqual(['started', 'not_found']);
});

test.each([{ hostBacklogEvents: 3 }, { hostBacklogBytes: 30 }])(
  'a backlog holds %j, and is dropped at one event more',
  (limits) => {
    const afterAdding = (count: number) => {
      const backlog = new EventBacklog(0, limitsWith(limits));

      for (let seq = 1; seq <= count; seq += 1) backlog.add(delta(seq, 'ten chars.'));

      return backlog.take();
    };

    expect(afterAdding(3)).toMatchObject({ watermark: 0, events: { length: 3 } });
    expect(afterAdding(4)).toEqual({ watermark: 4, events: [] });
  },
);

test('a result is announced whole up to its limit', () => {
  const result: StoredEvent = {
    type: 'tool_finished',
    callId: 'call',
    status: 'completed',
    content: [{ type: 'text', text: 'The result' }],
    display: [],
    seq: 1,
    at: 0,
  };
  const within = (size: number) =>
    withoutLargeResult(result, limitsWith({ hostInlineResultBytes: size }));

  expect(within(approximateSize(result))).toEqual(result);
  expect(within(approximateSize(result) - 1)).toMatchObject({ content: [], contentOmitted: true });
});

test.each([
  ['ASCII', 'x'],
  ['wide characters', '語'],
  ['control characters', '\u0001'],
])('a range holds just its bytes of %s', (_name, character) => {
  const events = [1, 2, 3].map((seq) => delta(seq, character.repeat(1000)));
  const within = (hostRangeBytes: number) => rangeOf(events, limitsWith({ hostRangeBytes }));

  expect(within(2 * bytesOf(events[0]))).toHaveLength(2);
  expect(within(2 * bytesOf(events[0]) - 1)).toHaveLength(1);
});
