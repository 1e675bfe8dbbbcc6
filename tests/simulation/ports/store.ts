import { Failure } from '../../../src/domain/base/failure.js';
import type { SessionLog, SessionStorePort } from '../../../src/ports/session-store.js';
import type { World } from '../world.js';

/** Pauses before and after each write, so a crash can fall on either side of it. */
export function simulatedStore(world: World): SessionStorePort {
  const { store, faults, ledger } = world;
  /** The logs that this process has open. */
  const held = new Set<string>();

  async function begin(label: string) {
    await faults.pause('store', label);
    if (!faults.fails('store')) return;

    world.trace(`    failed to ${label}`);
    throw new Failure('storage', 'The disk is full.');
  }

  function watched(sessionId: string, log: SessionLog): SessionLog {
    const history = ledger.of(sessionId);
    let isWriting = false;
    let isClosed = false;

    history.opened();
    held.add(sessionId);

    return {
      alwaysAnswers: true,

      async append(events, options) {
        const label = `append ${events.map(({ type }) => type).join(', ')} to ${sessionId}`;

        world.check(!isWriting, 'a log has one writer', label);
        world.check(!isClosed, 'nothing is written for a destroyed session', label);
        isWriting = true;
        history.attempted(events);

        try {
          await begin(label);
          await log.append(events, options);
          history.stored(events, options.sync);
          await faults.pause('store', 'acknowledge');
        } catch (error) {
          history.hasLostWrites = true;
          throw error;
        } finally {
          isWriting = false;
        }
      },

      async noteLostStop() {
        await faults.pause('store', `note a lost stop of ${sessionId}`);
        await log.noteLostStop?.();
      },

      async close() {
        world.check(!isWriting, 'a log is closed after its last write', sessionId);
        isClosed = true;
        await faults.pause('store', `unlock ${sessionId}`);
        history.closed();
        await log.close();
        held.delete(sessionId);
      },
    };
  }

  return {
    async create(sessionId, events, origin) {
      await begin(`create ${sessionId}`);

      const log = await store.create(sessionId, events, origin);
      ledger.created(sessionId, (await store.read(sessionId)).events);

      return watched(sessionId, log);
    },

    async open(sessionId, waitMs, signal) {
      // The lock would hide this, until a slow clean-up made a process wait for itself in vain.
      world.check(
        !held.has(sessionId),
        'an old owner is gone before its successor opens',
        sessionId,
      );
      await begin(`open ${sessionId}`);

      const opened = await store.open(sessionId, waitMs, signal);

      return { ...opened, log: watched(sessionId, opened.log) };
    },

    async *pages(sessionId, query) {
      await begin(`read ${sessionId}`);

      yield* store.pages(sessionId, query);
    },

    list: (query, pageSize) => store.list(query, pageSize),

    async delete(sessionId, waitMs) {
      await begin(`delete ${sessionId}`);
      await store.delete(sessionId, waitMs);
      ledger.deleted(sessionId);
    },
  };
}
