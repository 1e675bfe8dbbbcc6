import { expect, test } from '@jest/globals';
import { SessionClient } from '../../../src/domain/view/session-client.js';
import type { SessionHandle } from '../../../src/ports/runtime.js';
import { calls, createCore, openOn } from '../../support/core.js';

const nothing = () => Promise.resolve();

/** A client of the real core that shows nothing, and whose user never answers. */
async function openClient(unattendedWork: 'abort' | 'finish', show = nothing) {
  const core = createCore({}, unattendedWork);
  const first = await openOn(core.runtime);
  const target = { kind: 'existing', sessionId: first.opened.sessionId } as const;

  const attach = (handle: SessionHandle) => {
    const client = new SessionClient({
      ...core,
      handle,
      dialog: { choose: () => new Promise(() => undefined) },
      presentation: {
        show,
        flush: nothing,
        endOpenCards: nothing,
        endEverything: nothing,
        close: () => undefined,
        placeOf: () => ({}),
      },
    });

    client.start();

    return client;
  };

  const client = attach(first);

  async function send(text: string) {
    const receipt = client.submit({ parts: [{ type: 'text', text }] });
    await core.clock.settle();

    return receipt;
  }

  async function reload() {
    const opening = client.replaceWith(() => openOn(core.runtime, { target }));
    const [handle] = await Promise.all([opening, core.clock.settle()]);

    return attach(handle);
  }

  return { core, client, send, reload };
}

const KEPT = { failure: { code: 'session_ended', data: { kept: true } } };

test.each([
  ['ends it', 'abort', [{ hang: true }], { stopReason: 'cancelled' }],
  ['leaves it running in a shared host', 'finish', [{ hang: true }], KEPT],
  ['carries it on from its question', 'abort', calls('run_command', { command: 'make' }), KEPT],
] as const)('a prompt is told the truth by a load that %s', async (_, work, reply, answer) => {
  const { core, send, reload } = await openClient(work);

  core.model.script = [reply];

  const { outcome } = await send('Go.');
  await reload();

  expect(await outcome).toMatchObject(answer);
});

test('a cancel after a load also stops the prompts from before it', async () => {
  const { core, send, reload } = await openClient('finish');

  core.model.script = [[{ hang: true }], 'Never asked for.'];
  await send('Go.');
  await send('And this.');
  (await reload()).cancel();
  await core.clock.settle();

  expect(core.model.requests).toHaveLength(1);
});

test('a close after a load that failed does not call a kept prompt cancelled', async () => {
  const { core, client, send, reload } = await openClient(
    'abort',
    () => new Promise(() => undefined),
  );

  core.model.script = [[{ hang: true }]];
  await send('Go.');

  const { outcome } = await send('And this.');

  core.store.failNext('open');
  await expect(reload()).rejects.toMatchObject({ code: 'storage' });
  await Promise.all([client.close(), core.clock.settle()]);

  expect(await outcome).toMatchObject(KEPT);
});
