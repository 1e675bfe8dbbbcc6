import * as fs from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { FileSessionStore } from '../../../src/adapters/local/store/file-session-store.js';
import { storedSessions } from '../../../src/composition/stored-sessions.js';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { type CopyRoute, copySession } from '../../../src/domain/runtime/copy-session.js';
import type { SessionStorePort } from '../../../src/ports/session-store.js';
import { aside, created, readAll } from '../../../src/testing/session-store.js';
import type { Cluster } from '../../support/postgres.js';
import { useTemporaryHome } from '../../support/temporary-home.js';
import { useStores } from './stores.js';

const { signal } = new AbortController();

async function add(store: SessionStorePort, event: StoredEvent) {
  const { log } = await store.open('a', 0, signal);

  await log.append([event], { sync: true });
  await log.close();
}

export function copyTests(cluster: Cluster) {
  const db = useStores(cluster);
  const place = useTemporaryHome();

  const sessionsIn = (home: string) => storedSessions({ BERTH_HOME: home, BERTH_STORE: db.url() });
  const copy = async (route: CopyRoute, id = 'a') => (await copySession(route, id, 0)).outcome;

  test('takes the stored samples there and back whole, with their output and their order', async () => {
    const output = 'é'.repeat(600_001);

    fs.cpSync('tests/samples/session-format-2', place.path('sessions'), { recursive: true });
    fs.cpSync('tests/samples/session-format-1.jsonl', place.path('sessions', 'old.jsonl'));
    place.write('sessions/old.files/output/output_1.txt', output);

    const there = await sessionsIn(place.home).routeTo('postgres');
    const back = await sessionsIn(place.path('other')).routeTo('files');
    const { sessions } = await there.source.list({}, 50);

    expect(sessions).toHaveLength(3);

    for (const { sessionId } of sessions) {
      expect([await copy(there, sessionId), await copy(back, sessionId)]).toEqual([
        'copied',
        'copied',
      ]);
      expect(await readAll(back.target, sessionId)).toEqual(await readAll(there.source, sessionId));
      expect(await copy(there, sessionId)).toBe('unchanged');
    }

    expect((await there.target.list({}, 50)).sessions).toEqual(sessions);
    expect((await back.target.list({}, 50)).sessions).toEqual(sessions);
    expect(
      fs.readFileSync(place.path('other/sessions/old.files/output/output_1.txt'), 'utf8'),
    ).toBe(output);
  });

  describe.each(['postgres', 'files'] as const)('to %s', (end) => {
    async function withSession() {
      const route = await sessionsIn(place.home).routeTo(end);

      await (await route.source.create('a', [created(), aside(2, 'x'.repeat(9000))])).close();

      return route;
    }

    test('adds what is missing, and never overwrites newer work', async () => {
      const route = await withSession();
      const { source, target } = route;

      await copy(route);
      await add(source, aside(3));
      expect(await copy(route)).toBe('updated');

      await add(target, aside(4, 'There'));
      expect(await copy(route)).toBe('newer');

      await add(source, aside(4, 'Here'));
      await add(source, aside(5));
      await expect(copy(route)).rejects.toThrow('different versions of it from record 4');
      expect((await readAll(target, 'a')).events.slice(2)).toEqual([aside(3), aside(4, 'There')]);
    });

    test('shows nothing of a copy that is cut off, and starts it anew', async () => {
      const route = await withSession();
      const draft = await route.target.draft('a');

      await draft.append([created('/half')], { sync: true });
      expect((await route.target.list({}, 5)).sessions).toEqual([]);
      await expect(route.target.open('a', 0, signal)).rejects.toMatchObject({
        code: 'unknown_session',
      });

      // What a crash leaves: the rows with their claim, or the file without its lock.
      if (end === 'files') {
        await draft.close();
        place.write('sessions/a.files/draft', 'torn');
      }

      const failing = { ...route, copyOutput: () => Promise.reject(new Error('Cut off')) };

      await expect(copy(failing)).rejects.toThrow('Cut off');
      expect(await route.target.updatedAt('a')).toBeUndefined();
      expect(await copy(route)).toBe('copied');
      await draft.close();
      expect(await readAll(route.target, 'a')).toEqual(await readAll(route.source, 'a'));
    });

    test('refuses an open session, and takes a lost stop along', async () => {
      const route = await withSession();
      const { log } = await route.source.open('a', 0, signal);

      await expect(copy(route)).rejects.toMatchObject({ code: 'session_locked' });
      await log.noteLostStop?.();
      await log.close();
      await copy(route);

      const opened = await route.target.open('a', 0, signal);

      await opened.log.close();
      expect(opened.hasLostStop).toBe(true);
    });
  });

  test.each([
    ['files', 'database', false],
    ['files', 'database', true],
    ['database', 'files', false],
  ] as const)(
    'checkpoints outlast the copy in the %s, and go with that in the %s (with a fork: %s)',
    async (first, second, hasFork) => {
      const stores = { files: new FileSessionStore(place.home), database: sessionsIn(place.home) };
      const { files } = stores;

      await (await files.create('a', [created(), aside(2, 'x'.repeat(9000))])).close();
      if (hasFork) await (await files.create('b', [aside(3)], { sessionId: 'a', seq: 2 })).close();
      place.write('sessions/a.files/checkpoints/1.pack', 'Kept');
      await copy(await stores.database.routeTo('postgres'));

      await stores[first].delete('a', 0);
      await files.delete('b', 0);
      expect(fs.readdirSync(place.path('sessions/a.files/checkpoints'))).toEqual(['1.pack']);
      expect(fs.existsSync(place.path('sessions/a.files/content'))).toBe(first === 'database');

      await stores[second].delete('a', 0);
      expect(fs.readdirSync(place.path('sessions'))).toEqual([]);
    },
  );

  test('deleting a session from the database leaves its copy in the files whole', async () => {
    const files = new FileSessionStore(place.home);
    const events = [created(), aside(2, 'x'.repeat(9000))];

    await (await files.create('a', events)).close();
    await copy(await sessionsIn(place.home).routeTo('postgres'));
    await sessionsIn(place.home).delete('a', 0);

    expect(await db.count('berth_sessions')).toBe(0);
    expect(await readAll(files, 'a')).toEqual({ events, damagedRecords: 0 });
  });
}
