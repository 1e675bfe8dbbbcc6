import { randomBytes, randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from 'pg';
import { withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Database } from './database.js';
import { noAnswer } from './failures.js';

const BEATS_IN_LEASE = 5;
const RECONNECT_MS = 100;

/** Carries the token of each claim that another has replaced. */
export const TAKEOVERS = 'berth_takeovers';

const JOIN = `
  with expired as (
    delete from berth_owners
    where id in (select id from berth_owners where expires_at < now() for update skip locked)
  )
  insert into berth_owners values ($1, $2, $3, now() + $4 * interval '1 ms')
  returning pg_advisory_lock(id)`;

/** A lease that has run out is never renewed, since others may have acted on that. */
const BEAT = `
  update berth_owners set expires_at = now() + $2 * interval '1 ms'
  where id = $1 and expires_at > now()`;

export const REMOVED = 'it has been removed from the database';

/** One tenure of one session. Its token fences every write, and is never used again. */
export class Claim {
  readonly token = randomUUID();
  /** Whether the session's row is known to have had it. */
  isGranted = false;

  private readonly loss = new AbortController();

  constructor(readonly sessionId: string) {}

  get lost(): AbortSignal {
    return this.loss.signal;
  }

  /** The first reason stands, and is returned. */
  lose(reason = 'another Berth process has taken it over'): unknown {
    const { sessionId } = this;

    this.loss.abort(
      new Failure(
        'session_lost',
        `Session ${sessionId} is no longer open here: ${reason}. Load it again to go on.`,
        { data: { sessionId } },
      ),
    );

    return this.lost.reason;
  }
}

interface Link {
  readonly ownerId: string;
  readonly client: Promise<Client>;
  readonly end: AbortController;
}

/**
 * Shows the database that this process is alive, while it has claims, by one connection for all of
 * them. Each connection is a new owner: what an earlier one held is anybody's to take, until this
 * process writes to it again.
 */
export class Presence {
  private readonly claims = new Map<string, Claim>();
  private link?: Link;
  private isBeating = false;

  constructor(
    private readonly database: Database,
    private readonly clock: ClockPort,
  ) {}

  /** It is watched from before it is asked for, so that no takeover is missed. */
  newClaim(sessionId: string): Claim {
    const claim = new Claim(sessionId);

    this.claims.set(claim.token, claim);
    if (!this.isBeating) void this.keepBeating();

    return claim;
  }

  claimOn(sessionId: string): Claim | undefined {
    return [...this.claims.values()].findLast(
      (claim) => claim.sessionId === sessionId && claim.isGranted,
    );
  }

  forget(claim: Claim): void {
    this.claims.delete(claim.token);
  }

  async ownerId(): Promise<string> {
    const { client, ownerId } = this.joined();
    await client;

    return ownerId;
  }

  /** Lets all ownership lapse. It is the way to free a session whose row cannot be written. */
  lapse(): void {
    this.link?.end.abort();
  }

  giveUp(reason: string): void {
    for (const claim of this.claims.values()) claim.lose(reason);
    this.claims.clear();
    this.lapse();
  }

  private async keepBeating(): Promise<void> {
    const { leaseMs, name } = this.database.address;
    const beatMs = leaseMs / BEATS_IN_LEASE;
    let silentMs = 0;

    // Time in which this process was paused is not held against the database.
    const spend = async (ms: number, work: () => Promise<unknown>): Promise<void> => {
      const start = performance.now();

      await work().catch(() => undefined);
      silentMs += Math.min(performance.now() - start, ms);
    };

    for (this.isBeating = true; this.claims.size > 0;) {
      const link = this.joined();
      const { signal } = link.end;
      const patienceMs = Math.min(2 * beatMs, leaseMs - silentMs);

      await spend(patienceMs, () => this.beat(link, patienceMs));

      if (signal.aborted) {
        await spend(RECONNECT_MS, () => sleep(RECONNECT_MS, undefined, { ref: false }));
      } else {
        silentMs = 0;
        await spend(beatMs, () => sleep(beatMs, undefined, { ref: false, signal }));
      }

      if (silentMs >= leaseMs) {
        this.giveUp(`PostgreSQL at ${name} has been out of reach for ${leaseMs / 1000} s`);
        silentMs = 0;
      }
    }

    this.isBeating = false;
    this.lapse();
  }

  /** Ends the link unless its lease was renewed in time. */
  private async beat({ client, ownerId, end }: Link, ms: number): Promise<void> {
    const deadline = { clock: this.clock, ms, signal: end.signal, failure: noAnswer };

    const renewed = await withDeadline(deadline, async () =>
      (await client).query(BEAT, [ownerId, this.database.address.leaseMs]),
    ).catch(() => undefined);

    if (!renewed?.rowCount) end.abort();
  }

  private joined(): Link {
    if (this.link && !this.link.end.signal.aborted) return this.link;

    const ownerId = randomBytes(8).readBigInt64BE().toString();
    const end = new AbortController();
    const client = this.join(ownerId, end);

    client.catch(() => end.abort());

    return (this.link = { ownerId, client, end });
  }

  private async join(ownerId: string, end: AbortController): Promise<Client> {
    const client = await this.database.connect(end);

    client.on('notification', ({ payload = '' }) => this.claims.get(payload)?.lose());

    // An owner does not outlast a crash of the server, so its row need not.
    await client.query(`set synchronous_commit = off; listen ${TAKEOVERS}`);
    await client.query(JOIN, [ownerId, hostname(), process.pid, this.database.address.leaseMs]);
    await this.checkClaims(client);

    return client;
  }

  /** Finds the takeovers that were announced while nobody listened. */
  private async checkClaims(client: Client): Promise<void> {
    const granted = [...this.claims.values()].filter(({ isGranted }) => isGranted);
    if (granted.length === 0) return;

    const { rows } = await client.query<{ id: string; claim: string | null }>(
      'select id, claim from berth_sessions where id = any($1)',
      [granted.map(({ sessionId }) => sessionId)],
    );
    const standing = new Map(rows.map(({ id, claim }) => [id, claim]));

    for (const { sessionId, token } of granted) {
      if (standing.get(sessionId) === token) continue;

      this.claims.get(token)?.lose(standing.has(sessionId) ? undefined : REMOVED);
    }
  }
}
