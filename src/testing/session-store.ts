import assert from 'node:assert/strict';
import { checkedStore } from '../adapters/library/checked-store.js';
import type { RecordStorePort } from '../adapters/library/ports.js';
import type { StoredEvent } from '../domain/base/events/session-event.js';
import type {
  RecordPage,
  RecordQuery,
  SessionQuery,
  SessionStorePort,
} from '../ports/session-store.js';

interface SessionStoreSubject {
  /** Empty at the start of each case. */
  readonly store: SessionStorePort;

  /** Lets enough time pass for the next append to count as later. */
  readonly tick: () => Promise<void>;
}

const { signal } = new AbortController();
const SYNCED = { sync: true };

export function created(cwd = '/project'): StoredEvent {
  const settings = { mode: 'default', model: 'local/coder' } as const;

  return { type: 'session_created', cwd, settings, seq: 1, at: 1 };
}

export function aside(seq: number, text = `Aside ${seq}`): StoredEvent {
  return { type: 'aside', messageId: `m${seq}`, text, seq, at: seq };
}

async function addClosed(
  { store, tick }: SessionStoreSubject,
  id: string,
  cwd?: string,
): Promise<void> {
  await (await store.create(id, [created(cwd)])).close();
  await tick();
}

async function listed(store: SessionStorePort, query: SessionQuery = {}): Promise<string[]> {
  return (await store.list(query, 50)).sessions.map(({ sessionId }) => sessionId);
}

/** The pages as one, in the order that they came. */
export async function readAll(
  store: SessionStorePort,
  sessionId: string,
  query?: RecordQuery,
): Promise<RecordPage> {
  const events: StoredEvent[] = [];
  let damagedRecords = 0;

  for await (const page of store.pages(sessionId, query)) {
    events.push(...(query?.newestFirst ? page.events.toReversed() : page.events));
    damagedRecords += page.damagedRecords;
  }

  return { events, damagedRecords };
}

async function seqsOf(store: SessionStorePort, id: string, query?: RecordQuery): Promise<number[]> {
  return (await readAll(store, id, query)).events.map(({ seq }) => seq);
}

function span(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export const sessionStoreContract: readonly {
  name: string;
  run(subject: SessionStoreSubject): Promise<void>;
}[] = [
  {
    name: 'gives back what was appended, exactly and in order',
    async run({ store }) {
      const later = [aside(2, 'a\nb\r\n\u2028\0 😀 \ud800'), aside(3, 'x'.repeat(600_000))];
      const log = await store.create('a', [created()]);
      await log.append(later, { sync: false });

      const { events, damagedRecords } = await readAll(store, 'a');
      // Cloned, because a test runner may give the adapter's objects another prototype.
      assert.deepEqual(structuredClone(events), structuredClone([created(), ...later]));
      assert.equal(damagedRecords, 0);

      await log.close();
      const opened = await store.open('a', 0, signal);
      assert.deepEqual(await seqsOf(store, 'a'), [1, 2, 3]);
      await opened.log.append([aside(4)], SYNCED);
      await opened.log.close();

      assert.deepEqual(await seqsOf(store, 'a'), [1, 2, 3, 4]);
    },
  },
  {
    name: 'reads any stretch of a long session, in either direction',
    async run({ store }) {
      const log = await store.create('a', [created()]);
      const sizeOf = (seq: number): number => (seq % 100 === 0 ? 300_000 : 1500);

      await log.append(
        span(2, 700).map((seq) => aside(seq, `${seq} `.padEnd(sizeOf(seq), 'é'))),
        SYNCED,
      );
      await log.close();

      for (const [after, upTo] of [
        [0, 700],
        [0, 0],
        [299, 300],
        [300, 301],
        [57, 643],
        [699, 900],
      ] as const) {
        const wanted = span(after + 1, Math.min(upTo, 700));

        assert.deepEqual(await seqsOf(store, 'a', { after, upTo }), wanted);
        assert.deepEqual(
          await seqsOf(store, 'a', { after, upTo, newestFirst: true }),
          wanted.reverse(),
        );
      }
    },
  },
  {
    name: "begins a fork with its origin's records, also once that is deleted",
    async run({ store }) {
      const large = aside(2, 'x'.repeat(100_000));

      await (await store.create('a', [created(), large, aside(3, 'Of a')])).close();
      await (await store.create('b', [aside(3), aside(4)], { sessionId: 'a', seq: 2 })).close();
      await (await store.create('c', [aside(4, 'Of c')], { sessionId: 'b', seq: 3 })).close();

      for (const deleted of ['nothing', 'a', 'b']) {
        await store.delete(deleted, 0);

        assert.deepEqual(
          structuredClone(await readAll(store, 'c')),
          structuredClone({
            events: [created(), large, aside(3), aside(4, 'Of c')],
            damagedRecords: 0,
          }),
        );
        assert.deepEqual(await seqsOf(store, 'c', { after: 1, newestFirst: true }), [4, 3, 2]);
      }
    },
  },
  {
    name: 'reports a lost stop until the next append, if it can note one',
    async run({ store }) {
      const first = await store.create('a', [created()]);

      await first.noteLostStop?.();
      await first.close();

      const { log, hasLostStop = false } = await store.open('a', 0, signal);

      await log.append([{ type: 'inbox_held', seq: 2, at: 0 }], { sync: true });
      await log.close();

      const later = await store.open('a', 0, signal);
      await later.log.close();

      assert.equal(hasLostStop, 'noteLostStop' in first);
      assert.ok(!later.hasLostStop);
    },
  },
  {
    name: 'knows no session by a missing id or a path, and deletes nothing for one',
    async run(subject) {
      const { store } = subject;
      await addClosed(subject, 'a');

      for (const id of ['b', '', '../sessions/a', './a', 'a\0', 'a'.repeat(5000)]) {
        await assert.rejects(store.open(id, 0, signal), { code: 'unknown_session' });
        await assert.rejects(readAll(store, id), { code: 'unknown_session' });
        await store.delete(id, 0);
      }

      assert.deepEqual(await listed(store), ['a']);
    },
  },
  {
    name: 'creates nothing under a taken id or a path',
    async run(subject) {
      const { store } = subject;
      await addClosed(subject, 'a');

      await assert.rejects(store.create('a', [created('/other')]), { code: 'storage' });
      await assert.rejects(store.create('../b', [created()]), { code: 'storage' });
      assert.deepEqual(await listed(store, { cwd: '/project' }), ['a']);
    },
  },
  {
    name: 'has one owner at a time',
    async run({ store }) {
      const log = await store.create('a', [created()]);
      const locked = { code: 'session_locked' };

      await assert.rejects(store.open('a', 0, signal), locked);
      await assert.rejects(store.delete('a', 0), locked);
      await log.close();

      const next = await store.open('a', 0, signal);
      await log.close();
      await assert.rejects(log.append([aside(2)], SYNCED), { code: 'storage' });
      await assert.rejects(store.open('a', 0, signal), locked);
      await next.log.close();
    },
  },
  {
    name: 'waits for the owner, and then sees all that it wrote',
    async run({ store, tick }) {
      const log = await store.create('a', [created()]);
      const waiting = store.open('a', 60_000, signal);
      await tick();
      await log.append([aside(2)], SYNCED);
      await log.close();
      await tick();

      const opened = await waiting;
      assert.deepEqual(await seqsOf(store, 'a'), [1, 2]);
      await opened.log.close();
    },
  },
  {
    name: 'stops waiting for the owner when cancelled',
    async run({ store }) {
      const log = await store.create('a', [created()]);
      const controller = new AbortController();
      const waiting = store.open('a', 60_000, controller.signal);
      controller.abort();

      await assert.rejects(waiting, { code: 'cancelled' });
      await log.close();
    },
  },
  {
    name: 'lists the latest append first, with its title and folder',
    async run(subject) {
      const { store, tick } = subject;
      await addClosed(subject, 'a');
      await addClosed(subject, 'b');
      const { log } = await store.open('a', 0, signal);
      assert.deepEqual(await listed(store), ['b', 'a']);

      await log.append([{ type: 'title_changed', title: 'Plums', seq: 2, at: 2 }], SYNCED);
      await log.append([{ type: 'workspace_moved', cwd: '/moved', seq: 3, at: 3 }], SYNCED);
      const [first] = (await store.list({}, 50)).sessions;
      assert.deepEqual([first?.sessionId, first?.title, first?.cwd], ['a', 'Plums', '/moved']);

      await tick();
      await log.close();
      assert.equal((await store.list({}, 50)).sessions[0]?.updatedAt, first?.updatedAt);
      assert.deepEqual(await listed(store, { cwd: '/moved/' }), ['a']);
      assert.deepEqual(await listed(store, { cwd: '/project' }), ['b']);
      assert.deepEqual(await listed(store, { cwd: '/' }), []);
    },
  },
  {
    name: 'keeps a cursor good while sessions come and go',
    async run(subject) {
      const { store } = subject;
      for (const id of ['a', 'b', 'c', 'd', 'e']) await addClosed(subject, id);

      const { nextCursor: cursor } = await store.list({}, 2);
      await store.delete('d', 0);
      await store.delete('c', 0);
      await addClosed(subject, 'f');

      for (let time = 0; time < 2; time += 1) {
        const page = await store.list({ cursor }, 2);

        assert.deepEqual(
          page.sessions.map(({ sessionId }) => sessionId),
          ['b', 'a'],
        );
        assert.equal(page.nextCursor, undefined);
      }
    },
  },
  {
    name: 'refuses a cursor that it never issued',
    async run({ store }) {
      await assert.rejects(store.list({ cursor: 'made-up' }, 50), { code: 'invalid_input' });
    },
  },
  {
    name: 'forgets a deleted session',
    async run(subject) {
      const { store } = subject;
      await addClosed(subject, 'a');
      await store.delete('a', 0);

      assert.deepEqual(await listed(store), []);
      await assert.rejects(store.open('a', 0, signal), { code: 'unknown_session' });
    },
  },
];

export interface StoreSubject {
  /** Empty at the start of each case. */
  readonly store: RecordStorePort;

  /** Lets enough time pass for the next append to count as later. */
  readonly tick: () => Promise<void>;
}

/** The contract of Berth's own stores, held against a store as the core would see it. */
export const storeContract: readonly { name: string; run(subject: StoreSubject): Promise<void> }[] =
  sessionStoreContract.map((rule) => ({
    name: rule.name,
    run: ({ store, tick }) => rule.run({ store: checkedStore(store), tick }),
  }));
