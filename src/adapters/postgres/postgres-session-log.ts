import { reasonOf, Sequencer } from '../../domain/base/async.js';
import type { StoredEvent } from '../../domain/base/events/session-event.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { Recent } from '../../domain/base/recent.js';
import { type Label, labelAfter } from '../../domain/runtime/listing.js';
import { logClosed } from '../../domain/runtime/ownership.js';
import type { SessionLog } from '../../ports/session-store.js';
import { type Database, NOW, type Query } from './database.js';
import { mayPass } from './failures.js';
import { type Claim, type Presence, REMOVED } from './presence.js';
import { batchOf, labelColumns } from './rows.js';

/**
 * Fenced by the claim, and by the last `seq`: of all the attempts at one append, however late they
 * arrive, only one can match. It also takes the session back if its ownership had lapsed.
 */
const APPEND = `
  with fenced as (
    update berth_sessions
    set last_seq = $4, owner = $5, label = coalesce($6, label), folder = coalesce($7, folder),
      updated_at = ${NOW}, has_lost_stop = false
    where id = $1 and claim = $2 and last_seq = $3
    returning id
  )
  select berth_add(id, $8, $9, $10, $11, $12, $13) from fenced`;

const STANDING = 'select last_seq::float8 as seq, claim from berth_sessions where id = $1';

const NOTE_STOP = 'update berth_sessions set has_lost_stop = true where id = $1 and claim = $2';

interface OwnedSession {
  readonly database: Database;
  readonly presence: Presence;
  readonly claim: Claim;
  readonly release: () => Promise<void>;
}

/** Every append waits for the server's disk: one that a crash took back would leave a gap. */
export class PostgresSessionLog implements SessionLog {
  readonly lost: AbortSignal;

  private readonly calls = new Sequencer();
  private readonly storedContent = new Recent<true>();
  private isClosed = false;

  constructor(
    private readonly owned: OwnedSession,
    private label: Label,
    private lastSeq: number,
    contentNames: readonly string[] = [],
  ) {
    this.lost = owned.claim.lost;
    this.remember(contentNames);
  }

  append(events: readonly StoredEvent[]): Promise<void> {
    return this.inTurn(async () => {
      const [first, last] = [events[0], events.at(-1)];
      if (!first || !last) return;

      if (first.seq <= this.lastSeq) {
        throw new Failure(
          'storage',
          `Session ${this.owned.claim.sessionId} has a record ${first.seq} already. Load it again.`,
        );
      }

      const label = labelAfter(this.label, events);
      const batch = await batchOf(events, (name) => this.storedContent.has(name));
      const changes = label === this.label ? [null, null] : labelColumns(label);

      await this.write(last.seq, [...changes, ...batch.columns], batch.bytes);

      this.label = label;
      this.lastSeq = last.seq;
      this.remember(batch.contentNames);
    });
  }

  noteLostStop(): Promise<void> {
    const { database, claim } = this.owned;
    const options = { signal: this.lost };

    return this.inTurn(async () => {
      await database.run('note a stop', NOTE_STOP, [claim.sessionId, claim.token], options);
    });
  }

  close(): Promise<void> {
    return this.calls.run(async () => {
      if (this.isClosed) return;

      this.isClosed = true;
      await this.owned.release();
    });
  }

  private inTurn(work: () => Promise<void>): Promise<void> {
    return this.calls.run(() => {
      if (this.isClosed) throw logClosed(this.owned.claim.sessionId);
      if (this.lost.aborted) throw reasonOf(this.lost);

      return work();
    });
  }

  /** Resolves if it is stored. Rejects if it never will be, or else with the claim lost. */
  private async write(seq: number, columns: readonly unknown[], bytes: number): Promise<void> {
    const { database, presence, claim } = this.owned;
    const fence = [claim.sessionId, claim.token];
    let unanswered = 0;

    const attempt = async (query: Query): Promise<void> => {
      const values = [...fence, this.lastSeq, seq, await presence.ownerId(), ...columns];

      unanswered += 1;

      const added = await query(APPEND, values).catch((error: unknown) => {
        if (!mayPass(error)) unanswered -= 1;
        throw error;
      });
      if (added.length > 0) return;

      const [standing] = await query<{ seq: number; claim: string | null }>(STANDING, [
        claim.sessionId,
      ]);
      if (!standing) throw claim.lose(REMOVED);
      if (standing.claim !== claim.token) throw claim.lose();

      // Otherwise an earlier attempt was stored, and its answer lost.
      if (standing.seq !== seq) throw claim.lose('the database has gone back to an earlier state');
    };

    try {
      await database.persist('save the session', attempt, { signal: this.lost, bytes });
    } catch (error) {
      if (unanswered === 0) throw error;

      throw claim.lose(`its last records may not be stored. ${messageOf(error).slice(0, -1)}`);
    }
  }

  private remember(contentNames: readonly string[]): void {
    for (const name of contentNames) this.storedContent.set(name, true);
  }
}
