import type {
  RecordLog,
  RecordStorePort,
  SessionRecord,
} from '../../../src/adapters/library/ports.js';
import { Failure, unknownSession } from '../../../src/domain/base/failure.js';
import { sessionLocked, waitForLock } from '../../../src/domain/runtime/ownership.js';
import type { Server } from './server.js';
import type { OwnershipRun } from './simulate.js';

/** What becomes of an append. */
export const FATES = {
  stored: 40,
  refused: 2,
  answerLost: 2,
  silent: 1,
  late: 1,
  ghost: 1,
  full: 1,
};

/** On both sides of the deadlines. */
const LATE_MS = [3000, 6000, 29_000, 31_000, 90_000];

interface Claim {
  readonly server: Server;
  readonly lost: AbortController;
}

const reset = () => new Error('read ECONNRESET');

/**
 * One session's records, which servers reach over links. With a fence it keeps the ownership
 * contract. Without, it has only a lock, and stores whatever it is sent.
 */
export class Database {
  readonly records: SessionRecord[] = [];
  isDownUntil = 0;

  private owner: Claim | undefined;

  constructor(
    private readonly run: OwnershipRun,
    readonly isFenced: boolean,
  ) {}

  /** The owner hears of it as soon as it runs. */
  lapse() {
    const { owner } = this;
    if (!owner || !this.isFenced) return;

    this.owner = undefined;
    void owner.server.wait('word of the lapse').then(() => this.tell(owner));
  }

  linkFor(server: Server): RecordStorePort {
    const stored = () => ({ events: structuredClone(this.records), damagedRecords: 0 });

    const claim = () =>
      this.owner ? undefined : (this.owner = { server, lost: new AbortController() });

    return {
      create: async (_id, records) => {
        this.records.push(...records);

        return this.logOf(claim()!);
      },

      open: async (id, waitMs, signal) => {
        await this.reach(server, 'open');

        const granted = await waitForLock(claim, server.clock, waitMs, signal);
        if (!granted) throw sessionLocked(id);

        const opened = { ...stored(), log: this.logOf(granted) };
        await server.wait('opened');

        return opened;
      },

      read: async (id) => {
        await this.reach(server, 'read');
        if (this.records.length === 0) throw unknownSession(id);

        return stored();
      },

      list: async () => ({ sessions: [] }),
      delete: async () => undefined,
    };
  }

  private async reach(server: Server, label: string) {
    await server.wait(label);
    if (this.run.scheduler.now < this.isDownUntil) throw new Error('connect ECONNREFUSED');
  }

  private tell({ server, lost }: Claim) {
    if (!lost.signal.aborted) server.lose(lost);
  }

  private logOf(claim: Claim): RecordLog {
    const { run } = this;
    const { server, lost } = claim;
    let isClosed = false;

    server.own(lost);

    return {
      ...(this.isFenced && { lost: lost.signal }),

      append: async (records) => {
        const label = `append ${records.map(({ seq, type }) => `${seq} ${type}`).join(', ')}`;

        run.check(!lost.signal.aborted && !isClosed, 'a former owner sends nothing', label);
        await this.reach(server, label);

        const fate = run.nextFate();
        run.trace(`    ${fate}`);

        if (fate === 'refused') throw reset();
        if (fate === 'full') throw new Failure('storage', 'The disk is full.');
        if (fate === 'late') await run.scheduler.gate(`late ${label}`, run.random.pick(LATE_MS));

        // It is still on its way when its sender is told that it failed.
        if (fate === 'ghost' && this.isFenced) {
          const land = () => void this.store(claim, records);

          run.scheduler.after(run.random.pick([0, 50, 500, 40_000]), `ghost of ${label}`, land);
          throw reset();
        }

        const refusal = this.store(claim, records);

        if (fate === 'silent') await run.scheduler.gate('an answer', run.random.pick(LATE_MS));
        await server.wait('the answer');

        if (fate === 'answerLost') throw reset();
        if (refusal === 'fenced') this.tell(claim);
        if (refusal) throw new Error(refusal);
      },

      close: async () => {
        isClosed = true;
        await server.wait('unlock');
        if (this.owner === claim) this.owner = undefined;
      },
    };
  }

  /** Returns why not. */
  private store(claim: Claim, records: readonly SessionRecord[]) {
    const last = this.records.at(-1)!.seq;
    const { seq } = records[0]!;

    if (this.isFenced && this.owner !== claim) return 'fenced';
    if (this.isFenced && seq <= last) return 'duplicate key';

    this.run.check(this.owner === claim, 'a session has one writer', `${seq} came after the lock`);
    this.run.check(seq === last + 1, 'no seq is used twice or left out', `${seq} after ${last}`);
    this.records.push(...structuredClone(records));

    return undefined;
  }
}
