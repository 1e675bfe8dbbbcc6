// Copies a session from one store to another. It only ever adds to what the target holds.
import type { RecordPage, SessionLog, SessionStorePort } from '../../ports/session-store.js';
import type { StoredEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import { isSameJson } from '../base/text/json.js';

/** A new session that nobody sees until it is published. Closing it before that discards it. */
export interface Draft extends Pick<SessionLog, 'append' | 'noteLostStop' | 'close'> {
  publish(): Promise<void>;
}

export interface CopyingStore extends SessionStorePort {
  /** When it was last appended to. Undefined if there is no such session. */
  updatedAt(sessionId: string): Promise<number | undefined>;

  /** Begins a session without records, in the place of any draft that was abandoned. */
  draft(sessionId: string): Promise<Draft>;

  /** Moves a session that this process owns to that place in listings. */
  backdate(sessionId: string, updatedAt: number): Promise<void>;
}

export interface CopyRoute {
  readonly source: CopyingStore;
  readonly target: CopyingStore;
  /** Gives the target the kept output that it lacks. Both ends are owned meanwhile. */
  readonly copyOutput: (sessionId: string) => Promise<void>;
  /** Hears that both stores have the session, and so share what this machine keeps beside it. */
  readonly noteCopy: (sessionId: string) => Promise<void>;
}

/** `newer` is a target that has all of the source, and has gone on. */
export type CopyOutcome = 'copied' | 'updated' | 'unchanged' | 'newer';

interface CopyResult {
  readonly outcome: CopyOutcome;
  /** Those of the source that could not be read, among the ones that the target lacked. */
  readonly damagedRecords: number;
}

/** Each `seq` once, and in order. What breaks the order is damage. */
async function* inOrder(pages: AsyncIterable<RecordPage>): AsyncIterable<RecordPage> {
  let last = 0;

  for await (const page of pages) {
    const events = page.events.filter(({ seq }) => seq > last);

    last = events.at(-1)?.seq ?? last;
    yield { events, damagedRecords: page.damagedRecords + page.events.length - events.length };
  }
}

async function* recordsOf(
  store: SessionStorePort,
  sessionId: string,
): AsyncGenerator<StoredEvent, undefined> {
  for await (const { events } of inOrder(store.pages(sessionId))) yield* events;

  return undefined;
}

/** How far the target holds the source, and which of them has more. Throws if they have parted. */
async function compare(
  { source, target }: CopyRoute,
  sessionId: string,
): Promise<{ shared: number; outcome: CopyOutcome }> {
  const others = recordsOf(target, sessionId);
  let shared = 0;

  try {
    for await (const record of recordsOf(source, sessionId)) {
      let other = (await others.next()).value;

      // The source has lost these since they were copied.
      while (other && other.seq < record.seq) {
        shared = other.seq;
        other = (await others.next()).value;
      }

      if (!other) return { shared, outcome: 'updated' };

      if (!isSameJson(record, other)) {
        throw new Failure(
          'storage',
          `The two stores hold different versions of it from record ${record.seq} on, so neither was changed. To keep both, fork the one that is in the way. Then delete that one, and copy again.`,
        );
      }

      shared = record.seq;
    }

    return { shared, outcome: (await others.next()).done ? 'unchanged' : 'newer' };
  } finally {
    await others.return(undefined);
  }
}

/** A fork is copied with all that it has from its origins, and so needs none of them. */
export async function copySession(
  route: CopyRoute,
  sessionId: string,
  waitMs: number,
): Promise<CopyResult> {
  const { source, target } = route;
  const { signal } = new AbortController();
  const original = await source.open(sessionId, waitMs, signal);
  let log: (SessionLog & Partial<Draft>) | undefined;

  try {
    const isNew = (await target.updatedAt(sessionId)) === undefined;

    log = isNew
      ? await target.draft(sessionId)
      : (await target.open(sessionId, waitMs, signal)).log;

    const { shared, outcome } = isNew
      ? { shared: 0, outcome: 'copied' as const }
      : await compare(route, sessionId);

    if (!isNew) await route.noteCopy(sessionId);
    if (outcome === 'newer') return { outcome, damagedRecords: 0 };

    await route.copyOutput(sessionId);

    let [copied, damagedRecords] = [0, 0];

    for await (const page of inOrder(source.pages(sessionId, { after: shared }))) {
      if (page.events.length > 0) await log.append(page.events, { sync: true });

      copied += page.events.length;
      damagedRecords += page.damagedRecords;
    }

    if (isNew && copied === 0) throw new Failure('storage', 'None of its records can be read.');
    if (original.hasLostStop) await log.noteLostStop?.();
    await log.publish?.();
    if (isNew) await route.noteCopy(sessionId);

    const updatedAt = await source.updatedAt(sessionId);
    if (updatedAt !== undefined) await target.backdate(sessionId, updatedAt);

    return { outcome, damagedRecords };
  } finally {
    await Promise.all([log?.close(), original.log.close()]);
  }
}
