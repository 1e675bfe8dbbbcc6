import assert from 'node:assert/strict';
import { checkedStore } from '../adapters/library/checked-store.js';
import type { RecordStorePort } from '../adapters/library/ports.js';
import type { SessionLog, SessionStorePort } from '../ports/session-store.js';
import { aside, created, readAll } from './session-store.js';

/** A store whose ownership can lapse, and the means to bring its faults about. */
export interface OwnershipSubject<Store = RecordStorePort> {
  /** Empty at the start of each case. The faults below strike this one. */
  readonly store: Store;
  /** The same sessions, as a second process has them. It may be the same object. */
  readonly other: Store;
  /** Lets some time pass. An owner has 100 of these to notice that it is one no more. */
  readonly tick: () => Promise<void>;
  /** Ends the ownership as a cut link would, so that `other` can take the session. */
  readonly lapse: (sessionId: string) => Promise<void> | void;
  /** The next append is stored, but the answer of what stores it never arrives. */
  readonly loseAnswer: () => Promise<void> | void;
  /** Holds the next append up on its way to being stored. Gives the means to let it go on. */
  readonly hang: () => Promise<() => unknown> | (() => unknown);
}

type Subject = OwnershipSubject<SessionStorePort>;

const { signal } = new AbortController();
const SYNCED = { sync: true };
const TICKS_TO_NOTICE = 100;

function succeeds(work: Promise<unknown> | undefined): Promise<boolean> {
  return Promise.resolve(work).then(
    () => true,
    () => false,
  );
}

async function texts({ other }: Subject): Promise<string[]> {
  const { events, damagedRecords } = await readAll(other, 'a');
  assert.equal(damagedRecords, 0);

  return events.flatMap((event) => (event.type === 'aside' ? [event.text] : []));
}

async function openAsOther({ other, tick }: Subject): Promise<SessionLog> {
  const [{ log }] = await Promise.all([other.open('a', 10_000, signal), tick()]);

  return log;
}

async function takeOver(subject: Subject): Promise<SessionLog> {
  await subject.lapse('a');

  return openAsOther(subject);
}

export const sessionOwnershipContract: readonly {
  name: string;
  run(subject: Subject): Promise<void>;
}[] = [
  {
    name: 'gives the next owner all that the former was told is stored',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      await former.append([aside(2, 'Unsynced')], { sync: false });
      assert.equal(former.lost?.aborted, false);

      const next = await takeOver(subject);
      await next.append([aside(3, 'Next')], SYNCED);

      assert.deepEqual(await texts(subject), ['Unsynced', 'Next']);
      await Promise.all([succeeds(former.close()), next.close()]);
    },
  },
  {
    name: 'tells a former owner, though it appends nothing',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      const next = await takeOver(subject);

      for (let ticks = 0; ticks < TICKS_TO_NOTICE && !former.lost?.aborted; ticks += 1) {
        await subject.tick();
      }

      assert.equal(former.lost?.aborted, true);
      assert.equal(next.lost?.aborted, false);
      await Promise.all([succeeds(former.close()), next.close()]);
    },
  },
  {
    name: 'fences a former owner before the next has written, and after that has left',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      const next = await takeOver(subject);

      await assert.rejects(former.append([aside(2, 'Former')], { sync: false }));
      assert.equal(former.lost?.aborted, true);

      await next.append([aside(2, 'Next')], SYNCED);
      await next.close();
      await assert.rejects(former.append([aside(3, 'Former')], SYNCED));

      assert.deepEqual(await texts(subject), ['Next']);
      await succeeds(former.close());
    },
  },
  {
    name: 'lets a former owner neither unlock the session nor mark it',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      const next = await takeOver(subject);

      await succeeds(former.noteLostStop?.());
      await succeeds(former.close());
      await assert.rejects(subject.store.open('a', 0, signal), { code: 'session_locked' });
      await next.close();

      const { log, hasLostStop } = await subject.store.open('a', 10_000, signal);
      await log.close();
      assert.ok(!hasLostStop);
    },
  },
  {
    name: 'lets a former owner bring no deleted session back',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      await (await takeOver(subject)).close();
      await subject.other.delete('a', 10_000);

      await assert.rejects(former.append([aside(2)], SYNCED));
      await assert.rejects(readAll(subject.other, 'a'), { code: 'unknown_session' });
      await succeeds(former.close());
    },
  },
  {
    name: 'after a lapse that nobody used, either owns the session again or has lost it',
    async run(subject) {
      const log = await subject.store.create('a', [created()]);
      await subject.lapse('a');

      const isStored = await succeeds(log.append([aside(2, 'Later')], SYNCED));

      assert.equal(log.lost?.aborted, !isStored);
      assert.deepEqual(await texts(subject), isStored ? ['Later'] : []);

      if (isStored) {
        await assert.rejects(subject.other.open('a', 0, signal), { code: 'session_locked' });
      }

      await succeeds(log.close());
    },
  },
  {
    name: 'keeps an append whose answer was lost once, also if it is sent again',
    async run(subject) {
      const log = await subject.store.create('a', [created()]);
      const records = [aside(2, 'One'), aside(3, 'Two')];

      await subject.loseAnswer();
      await succeeds(log.append(records, SYNCED));
      assert.deepEqual(await texts(subject), ['One', 'Two']);

      await succeeds(log.append(records, SYNCED));
      assert.deepEqual(await texts(subject), ['One', 'Two']);
      await succeeds(log.close());
    },
  },
  {
    name: 'stores no second record under one seq, nor the rest of its append',
    async run(subject) {
      const log = await subject.store.create('a', [created(), aside(2, 'First')]);

      await assert.rejects(log.append([aside(2, 'Second'), aside(3, 'Rest')], SYNCED));
      assert.deepEqual(await texts(subject), ['First']);
      await succeeds(log.close());
    },
  },
  {
    name: 'lets no append that hung land after the next owner has read the session',
    async run(subject) {
      const former = await subject.store.create('a', [created()]);
      const resume = await subject.hang();
      const late = succeeds(former.append([aside(2, 'Late')], SYNCED));
      await subject.tick();

      const next = await takeOver(subject);
      const seen = await texts(subject);
      await resume();

      if (await late) assert.deepEqual(seen, ['Late']);
      assert.deepEqual(await texts(subject), seen);
      await Promise.all([succeeds(former.close()), next.close()]);
    },
  },
  {
    name: 'can be closed while an append hangs past its deadline',
    async run(subject) {
      const log = await subject.store.create('a', [created()]);
      const resume = await subject.hang();
      const late = succeeds(log.append([aside(2, 'Late')], SYNCED));
      await subject.tick();

      const closing = succeeds(log.close());
      await subject.tick();
      await resume();
      await closing;

      const next = await openAsOther(subject);
      const seen = await texts(subject);

      if (await late) assert.deepEqual(seen, ['Late']);
      assert.deepEqual(await texts(subject), seen);
      await next.close();
    },
  },
];

/** What a store must add to `storeContract` if it is reached over a link that can fail. */
export const ownershipContract: readonly {
  name: string;
  run(subject: OwnershipSubject): Promise<void>;
}[] = sessionOwnershipContract.map((rule) => ({
  name: rule.name,
  run: (subject) =>
    rule.run({
      ...subject,
      store: checkedStore(subject.store),
      other: checkedStore(subject.other),
    }),
}));
