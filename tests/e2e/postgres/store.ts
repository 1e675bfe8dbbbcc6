import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { removeUnusedSessions } from '../../../src/adapters/local/store/unused-sessions.js';
import { parseAddress } from '../../../src/adapters/postgres/address.js';
import { storedSessions } from '../../../src/composition/stored-sessions.js';
import { createBerth } from '../../../src/index.js';
import { postgresStore } from '../../../src/postgres.js';
import { memoryPorts, ScriptedModel } from '../../../src/testing/index.js';
import { sessionOwnershipContract } from '../../../src/testing/ownership.js';
import {
  aside,
  created,
  readAll,
  sessionStoreContract,
} from '../../../src/testing/session-store.js';
import { selfSigned } from '../../adapters/models/certificate.js';
import { type Cluster, freePort, PASSWORD } from '../../support/postgres.js';
import { useTemporaryHome } from '../../support/temporary-home.js';
import { until } from '../../support/trial.js';
import { useStores } from './stores.js';

const { signal } = new AbortController();
const SYNCED = { sync: true };
const DAY_MS = 86_400_000;
const LARGE = 'é'.repeat(20_000);

export function storeTests(cluster: Cluster) {
  const db = useStores(cluster);
  const place = useTemporaryHome();
  const tick = () => sleep(5);

  test.each(sessionStoreContract)('$name', ({ run }) => run({ store: db.store(), tick }));

  test.each(sessionOwnershipContract)('$name', async ({ run }) => {
    const { relay, store } = await db.behindRelay();

    await run({
      store,
      other: db.store(),
      tick: () => sleep(20),
      lapse: () => relay.cutPresence(),
      loseAnswer: () => void (relay.losesAnswerWith = 'berth_add'),
      hang: () => relay.hold(),
    });
  });

  test('the exported store gives whole records, and takes no others', async () => {
    const store = db.own(postgresStore(db.url()));
    const log = await store.create('a', [created(), aside(2, LARGE)]);

    await expect(log.append([{ type: 'mine', seq: 3, at: 3 }], SYNCED)).rejects.toThrow(
      'own records',
    );
    await log.close();

    expect((await store.open('a', 0, signal)).events).toEqual([created(), aside(2, LARGE)]);
  });

  test("a program's fork refers to its origin, and the password is a secret there too", async () => {
    const store = db.own(postgresStore(db.url()));
    const model = new ScriptedModel([`It is ${PASSWORD}.`]);
    const ports = { ...memoryPorts({ '/project/': '' }), model, store };
    const berth = createBerth({ ports, limits: { snapshotBytes: 1 } });

    try {
      const session = await berth.open({ cwd: '/project' });

      expect((await session.prompt('Which?')).text).toBe('It is [redacted].');
      await session.close();
      await berth.open({ cwd: '/project', fork: { sessionId: session.id } });
      expect(await db.count('berth_sessions where origin_id is not null')).toBe(1);
    } finally {
      await berth.close();
    }
  });

  test("an instance's sessions share its connections whatever their tools, until it closes", async () => {
    const BERTH_STORE = `${db.url()}&pool_size=1&application_name=bot`;
    const ports = { ...memoryPorts({ '/project/': '' }), model: new ScriptedModel(() => 'Hi.') };
    const berth = createBerth({
      environment: { BERTH_HOME: place.home, BERTH_STORE },
      ports: { ...ports, store: undefined },
    });
    const connections = () => db.count("pg_stat_activity where application_name = 'bot'");
    const told: string[] = [];

    try {
      await berth.open({ cwd: '/project', ignoreProject: true });

      const session = await berth.open({ cwd: '/project', builtInTools: [] });

      await session.prompt('Hello.');
      for await (const { type } of berth.history(session.id)) told.push(type);

      expect([await connections(), told.at(0), told.at(-1)]).toEqual([2, 'prompt', 'done']);
    } finally {
      await berth.close();
    }

    await until(async () => (await connections()) === 0, 'the connections to end');
  });

  test('holds 500 sessions on at most 20 connections', async () => {
    const store = db.store(`${db.url()}&application_name=crowded`);
    const ids = Array.from({ length: 500 }, (_, index) => `s${index}`);
    const logs = await Promise.all(ids.map((id) => store.create(id, [created()])));
    const used = await db.count("pg_stat_activity where application_name = 'crowded'");

    expect(used).toBeGreaterThan(1);
    expect(used).toBeLessThanOrEqual(20);
    expect(logs.filter((log) => log.lost?.aborted)).toEqual([]);
    await expect(db.store().open('s499', 0, signal)).rejects.toThrow(`pid ${process.pid} on `);
  });

  test('stores content once, and removes it with its last user', async () => {
    const store = db.store();

    for (const id of ['a', 'b']) {
      await (await store.create(id, [created(), aside(2, LARGE), aside(3, LARGE)])).close();
    }

    await (await store.create('fork', [aside(3)], { sessionId: 'b', seq: 2 })).close();
    expect(await db.count('berth_contents')).toBe(1);
    expect(await db.count("berth_records where session_id = 'fork'")).toBe(1);

    for (const id of ['a', 'b']) await store.delete(id, 0);
    expect((await readAll(store, 'fork')).events[1]).toEqual(aside(2, LARGE));

    await store.delete('fork', 0);

    for (const table of ['sessions', 'records', 'contents', 'content_uses']) {
      expect(await db.count(`berth_${table}`)).toBe(0);
    }
  });

  test('keeps any title and folder as it is', async () => {
    const [cwd, title] = ["/it's/\ud800", "\0'; drop table berth_sessions; --\udc00"];
    const store = db.store();

    await store.create('a', [created(cwd), { type: 'title_changed', title, seq: 2, at: 2 }]);

    expect((await store.list({ cwd }, 5)).sessions).toMatchObject([{ cwd, title }]);
  });

  test('removes an unused session after 30 days, and no other', async () => {
    const store = db.store();
    const chosen = storedSessions(place.environment({ BERTH_STORE: db.url() }));

    await (await store.create('unused', [created()])).close();
    await (await store.create('used', [created(), aside(2)])).close();
    await store.create('open', [created()]);

    for (const [days, left] of [
      [29, 3],
      [31, 3],
      [33, 2],
    ] as const) {
      await removeUnusedSessions(chosen, Date.now() + days * DAY_MS);
      expect(await db.count('berth_sessions')).toBe(left);
    }

    expect(await store.updatedAt('unused')).toBeUndefined();
  });

  test('takes a password with a stray % and a space beside escapes', async () => {
    await db.sql("create user odd superuser password '50% made/up'");
    await db
      .store(db.url({ user: 'odd', password: '_' }).replace(':_@', ':50% made%2Fup@'))
      .check();

    expect(await db.count('berth_schema')).toBe(1);
    expect(() => db.store('postgres://odd:made%e9up@127.0.0.1/db')).toThrow('write % as %25');
  });

  test('with sslmode=require, checks the certificate and encrypts every connection', async () => {
    const [certificate, url] = [selfSigned(), `${db.url()}&application_name=tls&sslmode=require`];

    await expect(db.store(url).check()).rejects.toThrow('Turn on ssl in the server');
    await cluster.offerTls(certificate);
    await expect(db.store(url).check()).rejects.toThrow('as sslrootcert in the address');

    place.write('ca.pem', certificate.cert);
    await db.store(`${url}&sslrootcert=${place.path('ca.pem')}`).create('a', [created()]);

    expect(parseAddress(url).text).toMatch(/sslmode=verify-full$/);
    expect(
      await db.count(
        "pg_stat_ssl join pg_stat_activity using (pid) where application_name = 'tls' and ssl",
      ),
    ).toBe(2);
  });

  describe('behind a pooler', () => {
    const withOwnGreeting = (answer: string) => answer.replace(/(K\0\0\0\f)..../s, '$1\0\0\0\0');
    const withOneBackend = (answer: string) =>
      answer.replace(/(?<=pid\0.*)\d+(?=C\0\0\0)/s, (pid) => '1'.padStart(pid.length, '0'));

    test('works if each connection has its own backend', async () => {
      const { relay, store } = await db.behindRelay();

      relay.rewrite = withOwnGreeting;
      await store.create('a', [created()]);

      expect(await db.count('berth_sessions')).toBe(1);
    });

    test('is refused untouched if connections share one', async () => {
      const { relay, store } = await db.behindRelay();

      relay.rewrite = (answer) => withOneBackend(withOwnGreeting(answer));

      await expect(store.create('a', [created()])).rejects.toThrow('pooler in session mode');
      expect(await db.count(`pg_tables where schemaname = '${db.name()}'`)).toBe(0);
    });
  });

  describe('faults', () => {
    test('a session is created and taken once when the answers are lost', async () => {
      const { relay, store } = await db.behindRelay();

      relay.losesAnswerWith = 'berth_add';
      await (await store.create('a', [created()])).close();
      relay.losesAnswerWith = 'hasLostStop';
      await (await store.open('a', 0, signal)).log.append([aside(2)], SYNCED);

      expect(relay.losesAnswerWith).toBeUndefined();
      expect((await readAll(store, 'a')).events).toEqual([created(), aside(2)]);
    });

    test('an opening that is cancelled on its way frees that session, and no other', async () => {
      const { relay, store } = await db.behindRelay();
      const cancel = new AbortController();

      await store.create('open', [created()]);
      await (await store.create('wanted', [created()])).close();

      relay.rewrite = (answer) => (answer.includes('hasLostStop') && cancel.abort(), answer);
      await expect(store.open('wanted', 0, cancel.signal)).rejects.toMatchObject({
        code: 'cancelled',
      });

      const other = db.store();

      await other.open('wanted', 30_000, signal);
      await expect(other.open('open', 0, signal)).rejects.toMatchObject({ code: 'session_locked' });
    });

    test('in a silence every call ends, the owner fences itself, and another takes over', async () => {
      const { relay, store } = await db.behindRelay('&lease_seconds=1');
      const [busy, idle] = await until(() => {
        const id = `a${Date.now()}`;

        return Promise.all([
          store.create(id, [created()]),
          store.create(`${id}i`, [created()]),
        ]).catch(() => undefined);
      });

      relay.isSilent = true;

      await Promise.all([
        expect(busy.append([aside(2)], SYNCED)).rejects.toMatchObject({ code: 'session_lost' }),
        expect(store.list({}, 5)).rejects.toThrow(/Could not list the sessions .* in time/),
        until(() => idle.lost?.aborted),
      ]);

      const other = db.store();
      const [{ sessionId } = { sessionId: '' }] = (await other.list({}, 1)).sessions;

      expect(idle.lost?.reason.message).toContain('out of reach for 1 s');
      await (await other.open(sessionId, 30_000, signal)).log.append([aside(2)], SYNCED);
    });

    test.each([
      ['a record', 'delete from berth_records where seq = 2', [1, 3]],
      ['content', 'delete from berth_contents', [1, 3]],
      ['the sense of a record', "update berth_records set body = '{' where seq = 2", [1, 3]],
    ])('counts the loss of %s as damage', async (_, statement, seqs) => {
      const store = db.store();

      await store.create('a', [created(), aside(2, LARGE), aside(3)]);
      await db.sql(statement);

      for (const newestFirst of [false, true]) {
        const { events, damagedRecords } = await readAll(store, 'a', { newestFirst });

        expect([events.map(({ seq }) => seq).sort(), damagedRecords]).toEqual([seqs, 1]);
      }
    });

    test('reads across a gap of any length', async () => {
      const store = db.store();
      const events = [created(), aside(1e12)];

      await store.create('a', events);

      expect((await readAll(store, 'a')).events).toEqual(events);
      expect((await readAll(store, 'a', { newestFirst: true })).events).toEqual(
        events.toReversed(),
      );
    });

    test('counts a lost origin as damage', async () => {
      const store = db.store();

      await store.create('a', [aside(3)], { sessionId: 'gone', seq: 2 });

      expect(await readAll(store, 'a')).toEqual({ events: [aside(3)], damagedRecords: 1 });
    });

    test.each([
      ['delete from berth_sessions', 'removed from the database'],
      ['update berth_sessions set last_seq = 1', 'gone back to an earlier state'],
    ])('tells the owner after "%s"', async (statement, message) => {
      const log = await db.store().create('a', [created(), aside(2)]);

      await db.sql(statement);

      await expect(log.append([aside(3)], SYNCED)).rejects.toThrow(message);
      expect(log.lost?.aborted).toBe(true);
    });
  });

  describe('the schema', () => {
    test('is made once by processes that race', async () => {
      await Promise.all(['a', 'b', 'c'].map((id) => db.store().create(id, [created()])));

      expect(await db.sql('select * from berth_schema')).toEqual([{ version: 1 }]);
      expect(await db.count('berth_sessions')).toBe(3);
    });

    test('is refused untouched if it is newer', async () => {
      await db.sql('create table berth_schema as select 99 as version');

      await expect(db.store().create('a', [created()])).rejects.toMatchObject({
        code: 'unsupported_format',
        message: expect.stringMatching(/newer Berth, with schema 99.*Update Berth/),
      });
      expect(await db.count(`pg_tables where schemaname = '${db.name()}'`)).toBe(1);
    });

    test('of version 1 opens whole, and goes on', async () => {
      await db.sql(readFileSync('tests/samples/postgres-schema-1.sql', 'utf8'));

      const store = db.store();
      const { log } = await store.open('fork', 0, signal);

      await log.append([aside(5)], SYNCED);
      await store.outputs.download('fork', place.path('output_1.txt'));

      expect(await readAll(store, 'fork')).toEqual({
        events: [
          created(),
          aside(2, 'x'.repeat(9000)),
          { type: 'title_changed', title: 'Plums', seq: 3, at: 3 },
          aside(4, 'A \0 and a \ud800'),
          aside(5),
        ],
        damagedRecords: 0,
      });
      expect((await store.list({ cwd: '/project' }, 5)).sessions).toMatchObject([
        { title: 'Plums' },
      ]);
      expect(readFileSync(place.path('output_1.txt'), 'utf8')).toBe('What was cut.\n');
    });
  });

  describe('names what is wrong, and no password, for', () => {
    async function expectRefusal(url: string, message: RegExp) {
      const store = db.store(url);
      const failure = await store.create('a', [created()]).catch((error) => error);

      expect(failure.message).toMatch(message);
      expect(`${failure.stack} ${JSON.stringify(failure)}`).not.toContain('made-up');
      expect(failure.cause).toBeUndefined();
    }

    test('a wrong port', async () =>
      expectRefusal(db.url({ port: await freePort() }), /ECONNREFUSED.*Check the host and port/));

    test.each([
      [
        'a wrong password',
        { password: `${PASSWORD}!` },
        /authentication failed.*user and password/,
      ],
      ['no password', { password: '' }, /Check the user and password/],
      ['a wrong database', { database: 'other' }, /"other" does not exist.*createdb/],
    ])('%s', (_, parts, message) => expectRefusal(db.url(parts), message));

    test('a user who may create no tables', async () => {
      await db.sql(
        `create user guest password '${PASSWORD}'; grant usage on schema ${db.name()} to guest`,
      );

      await expectRefusal(db.url({ user: 'guest' }), /permission denied.*grant it CREATE/);
    });

    test('a database that is not UTF-8', async () => {
      await cluster.sql("create database latin encoding 'LATIN1' template template0");

      await expectRefusal(db.url({ database: 'latin' }), /encoding LATIN1.*--encoding=UTF8/);
    });
  });
}
