import type {
  RecordLog,
  RecordStorePort,
  SessionRecord,
} from '../../src/adapters/library/ports.js';
import { MemorySessionStore } from '../../src/adapters/memory/memory-session-store.js';
import type { ClockPort } from '../../src/ports/clock.js';

type Append = (store: () => Promise<void>, records: readonly SessionRecord[]) => Promise<void>;

/** An embedder's store behind a link that a test can break. */
export class LinkedStore implements RecordStorePort {
  /** Decides when each append is stored, and what its sender is told. */
  onAppend: Append = (store) => store();
  /** Awaited before every other call. */
  onCall: (name: string) => unknown = () => undefined;
  /** Changes what is read. */
  alter = (records: readonly SessionRecord[]) => records;

  readonly memory;
  private readonly inner: RecordStorePort;

  constructor(
    clock: ClockPort,
    private readonly isFenced = true,
  ) {
    this.inner = this.memory = new MemorySessionStore(clock);
  }

  /** For the next append that has a record of this type. */
  once(type: string, append: Append) {
    this.onAppend = (store, records) => {
      if (!records.some((record) => record.type === type)) return store();

      this.onAppend = (next) => next();

      return append(store, records);
    };
  }

  async types(sessionId: string) {
    return (await this.inner.read(sessionId)).events.map(({ type }) => type);
  }

  async create(sessionId: string, records: readonly SessionRecord[]) {
    await this.onCall('create');

    return this.linked(await this.inner.create(sessionId, records));
  }

  async open(sessionId: string, waitMs: number, signal: AbortSignal) {
    const { log, ...stored } = await this.inner.open(sessionId, waitMs, signal);
    await this.onCall('open');

    return { ...stored, events: this.alter(stored.events), log: this.linked(log) };
  }

  async read(sessionId: string) {
    await this.onCall('read');

    const stored = await this.inner.read(sessionId);

    return { ...stored, events: this.alter(stored.events) };
  }

  async list(...args: Parameters<RecordStorePort['list']>) {
    await this.onCall('list');

    return this.inner.list(...args);
  }

  async delete(sessionId: string, waitMs: number) {
    await this.onCall('delete');
    await this.inner.delete(sessionId, waitMs);
  }

  private linked(log: RecordLog): RecordLog {
    return {
      ...log,
      lost: this.isFenced ? log.lost : undefined,
      append: (records, options) => this.onAppend(() => log.append(records, options), records),
      noteLostStop: async () => {
        await this.onCall('noteLostStop');
        await log.noteLostStop?.();
      },
      close: async () => {
        await this.onCall('close');
        await log.close();
      },
    };
  }
}
