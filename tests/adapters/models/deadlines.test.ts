import { expect, test } from '@jest/globals';
import { Deferred } from '../../../src/domain/base/async.js';
import { chatDelta, sse } from '../../support/model-server.js';
import { servedModel, until } from './served-model.js';

const TEXT = sse(chatDelta({ content: 'ok' }));
const END = sse(chatDelta({}, 'stop'));

/** A reply that the test writes piece by piece, each received before the test goes on. */
async function handFed() {
  const subject = await servedModel('openai-chat');
  const { server, clock } = subject;
  const head = new Deferred();
  let next = new Deferred<string>();
  let waits = 0;

  const schedule = clock.schedule.bind(clock);
  clock.schedule = (ms, callback) => ((waits += 1), schedule(ms, callback));

  async function* pieces() {
    for (;;) yield await next.promise;
  }

  async function received(send: () => void) {
    const before = waits;
    send();
    await until(() => waits > before);
  }

  server.script = () => head.promise.then(() => ({ raw: pieces() }));
  const outcome = subject.ask().catch((error) => error);
  await until(() => server.requests.length);

  return {
    ...subject,
    outcome,
    sendHead: () => received(head.resolve),
    send: (piece: string) =>
      received(() => {
        next.resolve(piece);
        next = new Deferred();
      }),
  };
}

test('a slow model may take 310 s before its headers and again before its first word', async () => {
  const { clock, outcome, sendHead, send, server } = await handFed();

  await clock.advance(310_000);
  await sendHead();
  await send(sse(chatDelta({ role: 'assistant', content: '' })));
  await clock.advance(310_000);
  await send(TEXT + END);
  await clock.advance(5000);

  expect(await outcome).toEqual({ stop: 'end', blocks: [{ type: 'text', text: 'ok' }] });
  expect(server.requests).toHaveLength(1);
  expect(clock.pendingTimers).toBe(0);
});

test('a model that never starts is given up, naming the limit', async () => {
  const { clock, outcome, server } = await handFed();
  await clock.advance(600_000);

  expect(await outcome).toMatchObject({
    retryable: true,
    message: expect.stringMatching(/600 s.*modelFirstByteSeconds/),
  });
  await server.requests[0].closed;
});

test('a model that falls silent is given up, naming the limit', async () => {
  const { clock, outcome, sendHead, send } = await handFed();

  await sendHead();
  await send(TEXT);
  await clock.advance(300_000);

  expect((await outcome).message).toMatch(/300 s.*modelIdleSeconds/);
});

test('keep-alives break a silence, but not for ever', async () => {
  const { clock, outcome, sendHead, send } = await handFed();

  await sendHead();
  await send(TEXT);

  for (let ping = 0; ping < 2; ping += 1) {
    await clock.advance(250_000);
    await send(': ping\n\n');
  }

  await clock.advance(100_000);
  expect((await outcome).code).toBe('model_unavailable');
});

test('a slow consumer holds the server back and runs no deadline', async () => {
  const steps = Array.from({ length: 400 }, () => ({ text: 'x'.repeat(100_000) }));
  const limits = { modelReplyCharacters: 1e9 };
  const { stream, clock, server } = await servedModel('openai-chat', steps, { limits });
  const events = stream()[Symbol.asyncIterator]();

  await events.next();
  expect(clock.pendingTimers).toBe(0);
  await clock.advance(3_600_000);

  expect((await events.next()).value.type).toBe('text');
  expect(server.requests[0].sent).toBeLessThan(steps.length);

  await events.return?.();
  await server.requests[0].closed;
  expect(server.requests[0].aborted).toBe(true);
});

test('an abort closes the connection even while nobody is pulling', async () => {
  const { stream, server } = await servedModel('anthropic', [{ text: 'a' }, { hang: true }]);
  const controller = new AbortController();
  const events = stream({}, controller.signal)[Symbol.asyncIterator]();

  await events.next();
  controller.abort();
  await server.requests[0].closed;

  await expect(events.next()).rejects.toMatchObject({ code: 'cancelled' });
});
