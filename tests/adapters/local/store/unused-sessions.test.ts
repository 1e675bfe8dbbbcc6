import { appendFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { FileSessionStore } from '../../../../src/adapters/local/store/file-session-store.js';
import { removeUnusedSessions } from '../../../../src/adapters/local/store/unused-sessions.js';
import { stamp } from '../../../../src/domain/agent/journal.js';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import { usedSessions } from '../../../../src/domain/runtime/used-sessions.js';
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

const logOf = (id: string) => join(place.home, `sessions/${id}.jsonl`);

async function lookAfter(...days: number[]) {
  for (const each of days) await removeUnusedSessions(store(), inDays(each));
}

async function inFormat(id: string, version: number) {
  await (await create(id)).close();

  const log = readFileSync(logOf(id), 'utf8');
  writeFileSync(logOf(id), log.replace('"version":2', `"version":${version}`));
}

/** Only `unused` and `released` are certain to hold nothing. */
async function createEachKind() {
  const parts = [{ type: 'text', text: '!make test' } as const];

  await (await create('unused', { type: 'inbox_held' })).close();
  await (await create('titled', { type: 'title_changed', title: 'Mine' })).close();
  await (await create('command', { type: 'command_entered', inputId: 'a', parts })).close();
  await inFormat('released', 1);
  await inFormat('newer', 3);

  for (const id of ['damaged', 'emptied', 'crashed']) await (await create(id)).close();

  appendFileSync(logOf('damaged'), '{"type":"input_que\n');
  writeFileSync(logOf('emptied'), '');

  // The process died between the append and the change of the label.
  appendFileSync(logOf('crashed'), '{"type":"title_changed","title":"Late","seq":2,"at":0}\n');
}

test('a listing leaves out only the sessions that are certain to hold nothing', async () => {
  await createEachKind();

  const { sessions } = await usedSessions(store(), {}, 50);

  expect(Object.fromEntries(sessions.map(({ sessionId, title }) => [sessionId, title]))).toEqual({
    titled: 'Mine',
    command: '!make test',
    crashed: 'Late',
    damaged: '(unreadable)',
    emptied: '(unreadable)',
    newer: '(unreadable)',
  });
});

test('of these, one goes after 30 days, unless it is open or an earlier Berth stored it', async () => {
  const open = await create('open');

  await createEachKind();
  const all = await stored();

  await lookAfter(27, 29);
  expect(await stored()).toEqual(all);

  await lookAfter(31, 33);
  await open.close();
  expect(await stored()).toEqual(all.filter((id) => id !== 'unused'));
});

test('a clock that jumps ahead and back removes nothing', async () => {
  await (await create('unused')).close();
  await lookAfter(400, 1, 400, 2);

  expect(await stored()).toEqual(['unused']);
});

test('sessions are looked through only once a day', async () => {
  const counting = store();
  const list = counting.list.bind(counting);
  let listings = 0;

  counting.list = (...query) => ((listings += 1), list(...query));
  for (const days of [0, 0.5, 1.5]) await removeUnusedSessions(counting, inDays(days));

  expect(listings).toBe(2);
});
