import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { FileSessionStore } from '../../../../src/adapters/local/store/file-session-store.js';
import { removeUnusedSessions } from '../../../../src/adapters/local/store/unused-sessions.js';
import { stamp } from '../../../../src/domain/agent/journal.js';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const store = () => new FileSessionStore(place.home);
const inDays = (days: number) => Date.now() + days * 86_400_000;
const stored = async () =>
  (await store().list({}, 50)).sessions.map((each) => each.sessionId).sort();

function create(id: string, ...events: SessionEvent[]) {
  const settings = { mode: 'default', model: 'a/b' } as const;

  return store().create(
    id,
    stamp([{ type: 'session_created', cwd: '/p', settings }, ...events], 0, 0),
  );
}

test('a session that nobody used goes after 30 days', async () => {
  await (await create('unused', { type: 'inbox_held' })).close();

  await removeUnusedSessions(store(), inDays(29));
  expect(await stored()).toEqual(['unused']);

  await removeUnusedSessions(store(), inDays(31));
  expect(await stored()).toEqual([]);
});

test('one stays that is open, has a title or a command, or cannot be read whole', async () => {
  const open = await create('open');

  await (await create('titled', { type: 'title_changed', title: 'Mine' })).close();
  await (await create('command', { type: 'command_entered', inputId: 'a', parts: [] })).close();
  await (await create('damaged')).close();
  appendFileSync(join(place.home, 'sessions/damaged.jsonl'), '{"type":"input_que\n');

  await removeUnusedSessions(store(), inDays(31));
  await open.close();

  expect(await stored()).toEqual(['command', 'damaged', 'open', 'titled']);
});

test('sessions are looked through only once a day', async () => {
  const counting = store();
  const list = counting.list.bind(counting);
  let listings = 0;

  counting.list = (...query) => ((listings += 1), list(...query));
  for (const days of [0, 0.5, 1.5]) await removeUnusedSessions(counting, inDays(days));

  expect(listings).toBe(2);
});
