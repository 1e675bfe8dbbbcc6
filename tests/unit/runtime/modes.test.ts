import { expect, test } from '@jest/globals';
import type { Mode } from '../../../src/domain/base/events/values.js';
import { createCore, type Watcher } from '../../support/core.js';

const modeOf = ({ handle }: Watcher) => handle.opened.options[0].value;

async function storedIn(stored: Mode, configured: Mode | undefined) {
  const core = createCore();
  const chat = await core.open();

  await chat.handle.configure('mode', stored);
  await chat.handle.close();
  core.configurations.change({ mode: configured });

  return { core, chat };
}

test('a new session has the configured mode, and a stored one its own', async () => {
  const { core, chat } = await storedIn('plan', 'auto');

  expect([modeOf(await core.open()), modeOf(await core.load(chat))]).toEqual(['auto', 'plan']);
});

test.each<[Mode, Mode | undefined, Mode]>([
  ['auto', undefined, 'default'],
  ['auto', 'auto-edit', 'auto-edit'],
  ['auto', 'auto', 'auto'],
  ['yolo', 'auto', 'auto'],
  ['auto-edit', 'auto', 'auto-edit'],
  ['default', 'yolo', 'default'],
  ['default', 'plan', 'plan'],
])('one stored in %s, with %s configured, goes on carefully in %s', async (stored, usual, mode) => {
  const { core, chat } = await storedIn(stored, usual);

  expect(modeOf(await core.load(chat, { resumeMode: 'careful' }))).toBe(mode);
});

test('in another folder a session is in default mode, whatever is configured', async () => {
  const { core, chat } = await storedIn('auto', 'auto');

  core.tree.addFolder('/other');

  expect(modeOf(await core.load(chat, { cwd: '/other' }))).toBe('default');
});
