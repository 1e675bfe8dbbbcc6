import { expect, test } from '@jest/globals';
import { abortable, Deferred } from '../../../../src/domain/base/async.js';
import { testTime } from '../../../support/limit-tests.js';
import { createCore } from '../../../support/core.js';
import type { Limits } from '../../../../src/domain/base/limits.js';
import { tool } from './fixture.js';

/** A session whose one server lets nobody in until `browser` is resolved. */
async function withGuardedServer(limits?: Limits) {
  const core = createCore(limits);
  const browser = new Deferred();
  const world = { isSignedIn: false, isListening: false, wasSignedIn: false };

  const entry = core.mcp.add('tracker', {
    tools: [tool('list')],
    start() {
      world.wasSignedIn = world.isSignedIn;
      if (!world.isSignedIn) throw new Error('Sign in');
    },
  });

  core.mcp.signIns = {
    async login(_server, onLink, signal) {
      world.isListening = true;
      onLink('https://accounts.invalid/authorize');
      await abortable(browser.promise, signal).finally(() => (world.isListening = false));
      world.isSignedIn = true;
    },

    logout: async () => world.isSignedIn && !(world.isSignedIn = false),
    hasChanged: async () => world.isSignedIn !== world.wasSignedIn,
  };

  const chat = await core.open({ mcpServers: [entry] });

  await import('../../../../src/domain/tools/mcp/server-group.js');
  await core.clock.settle();
  core.model.script = () => 'Done.';

  return {
    core,
    chat,
    world,
    browser,
    said: () => chat.all('aside').map(({ text }) => text),

    async isOffered() {
      await chat.prompt('Hi.');

      return core.model.requests.at(-1)!.tools.some(({ name }) => name === 'mcp__tracker__list');
    },

    async startLogin() {
      void chat.prompt('/mcp login tracker').catch(() => {});
      await core.clock.settle();
    },
  };
}

test('a sign-in brings the tools, and signing out takes them away', async () => {
  const { chat, browser, isOffered, said } = await withGuardedServer();

  browser.resolve();
  await chat.prompt('/mcp login tracker');
  expect(await isOffered()).toBe(true);

  await chat.prompt('/mcp logout tracker');
  expect(await isOffered()).toBe(false);
  expect(said()).toEqual([expect.stringContaining('1 tool'), 'Signed out of `tracker`.']);
});

test('a server that wants a sign-in is named once, and one made elsewhere is picked up', async () => {
  const { chat, world, isOffered } = await withGuardedServer();

  expect([await isOffered(), await isOffered()]).toEqual([false, false]);
  world.isSignedIn = true;

  expect(await isOffered()).toBe(true);
  expect(chat.all('notice')).toHaveLength(1);
});

test('declining the link ends the sign-in', async () => {
  const { core, chat, world, said, startLogin } = await withGuardedServer();

  await startLogin();
  await chat.handle.answer(chat.all('link_offered')[0]!.linkId, { type: 'declined' });
  await core.clock.settle();

  expect(world.isListening).toBe(false);
  expect(said()).toEqual([expect.stringContaining('was not opened')]);
  expect(chat.all('link_ended')).toHaveLength(1);
});

test('closing the session ends the sign-in', async () => {
  const { chat, world, startLogin } = await withGuardedServer();

  await startLogin();
  expect(world.isListening).toBe(true);
  await chat.handle.close();

  expect(world.isListening).toBe(false);
});

testTime('mcpSignInSeconds', 7, ['', /No answer came within 7 s/], async (limits) => {
  const { core, said, startLogin } = await withGuardedServer(limits);

  await startLogin();

  return { clock: core.clock, look: () => said().join() };
});
