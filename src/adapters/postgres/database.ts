import { Socket } from 'node:net';
import { Client, type ClientConfig, Pool, type PoolClient, type QueryResultRow } from 'pg';
import { onAbort, reasonOf, sleep, withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { objectOf } from '../../domain/base/text/json.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Address } from './address.js';
import { databaseFailure, isTurnedAway, mayPass, noAnswer, sharedConnections } from './failures.js';
import { digestOf } from './rows.js';
import { prepare } from './schema.js';

const RETRY_MS = 100;

/** One silent connection must leave time to try others. */
const ATTEMPTS_IN_LEASE = 3;

/** A call gets more time for its data, as over a link of 1 Mbit/s. */
const BYTES_PER_MS = 128;

/** The time by the database's clock, in milliseconds since 1970. */
export const NOW = 'floor(extract(epoch from clock_timestamp()) * 1000)::bigint';

/** Runs one statement, which is its own transaction. */
export type Query = <Row extends QueryResultRow>(
  text: string,
  values: readonly unknown[],
) => Promise<Row[]>;

interface CallOptions {
  readonly signal?: AbortSignal;
  /** How much it sends or receives. */
  readonly bytes?: number;
}

/** Ending it politely would wait for a peer that may never answer. */
function cut(client: Client): void {
  client.connection.stream.destroy();
}

function discard(client: PoolClient): void {
  cut(client);
  client.release(true);
}

async function backendOf(client: Client): Promise<number | undefined> {
  return (await client.query<{ pid: number }>('select pg_backend_pid() as pid')).rows[0]?.pid;
}

/** The connections to one database. None keeps the process alive while it is idle. */
export class Database {
  private readonly pool: Pool;
  private readonly config: ClientConfig;
  /**
   * Each has a name, under which a connection plans it only once. The name follows from the text,
   * so that no mix-up of connections can run another statement in its place.
   */
  private readonly statements = new Map<string, string>();
  private readonly prepared = new WeakSet<Client>();
  /** Those made since a link last failed. The others are likely to have gone with it. */
  private trusted = new WeakSet<Client>();
  private wasReached = false;
  private poolerCheck?: Promise<void>;

  constructor(
    readonly address: Address,
    private readonly clock: ClockPort,
  ) {
    this.config = {
      connectionString: address.text,
      fallback_application_name: 'berth',
      connectionTimeoutMillis: address.leaseMs / ATTEMPTS_IN_LEASE,
    };

    this.pool = new Pool({ ...this.config, max: address.poolSize, allowExitOnIdle: true });

    // A statement that is under way rejects by itself, and an idle connection leaves the pool.
    this.pool.on('error', () => undefined);
    this.pool.on('connect', (client) => client.on('error', () => undefined));
  }

  /**
   * Does the work, again and again through an outage, until the lease has passed. So it must be
   * safe to repeat. `action` completes "Could not …".
   */
  async persist<T>(
    action: string,
    work: (query: Query) => Promise<T>,
    { signal = new AbortController().signal, bytes = 0 }: CallOptions = {},
  ): Promise<T> {
    const { clock, address } = this;
    const transferMs = bytes / BYTES_PER_MS;

    for (let leftMs = address.leaseMs + transferMs; ;) {
      const ms = Math.min(leftMs, address.leaseMs / ATTEMPTS_IN_LEASE + transferMs);
      const start = performance.now();

      try {
        return await withDeadline({ clock, ms, signal, failure: noAnswer }, (attempt) =>
          work((text, values) => this.query(text, values, attempt)),
        );
      } catch (error) {
        // Time in which this process was paused is not held against the database.
        leftMs -= Math.min(performance.now() - start, ms) + RETRY_MS;

        // An address that has never answered is more likely wrong than out.
        const isOutage = mayPass(error) && (this.wasReached || isTurnedAway(error));
        if (!isOutage || leftMs <= 0) throw databaseFailure(action, address.name, error);
      }

      await sleep(clock, RETRY_MS, signal);
    }
  }

  /** One statement, with the patience of `persist`. */
  run<Row extends QueryResultRow>(
    action: string,
    text: string,
    values: readonly unknown[],
    options?: CallOptions,
  ): Promise<Row[]> {
    return this.persist(action, (query) => query<Row>(text, values), options);
  }

  /** A connection outside the pool, which lasts until `end` aborts. Its loss aborts `end`. */
  async connect(end: AbortController): Promise<Client> {
    const socket = new Socket();
    const client = new Client({ ...this.config, stream: () => socket });

    client.on('error', () => end.abort());
    onAbort(end.signal, () => cut(client));

    await client.connect();
    await this.prepare(client);
    socket.unref();

    return client;
  }

  async close(): Promise<void> {
    if (!this.pool.ending) await this.pool.end();
  }

  private async query<Row extends QueryResultRow>(
    text: string,
    values: readonly unknown[],
    signal: AbortSignal,
  ): Promise<Row[]> {
    const { trusted } = this;
    const client = await this.checkOut(signal);
    const unlisten = onAbort(signal, () => cut(client));
    const name = this.statements.get(text) ?? `berth_${digestOf(text).slice(0, 24)}`;

    this.statements.set(text, name);

    try {
      if (!this.prepared.has(client)) await this.prepare(client);

      const { rows } = await client.query<Row>({ name, text, values: [...values] });

      trusted.add(client);
      client.release();

      return rows;
    } catch (error) {
      if (mayPass(error) && trusted.has(client)) this.trusted = new WeakSet();
      discard(client);
      throw error;
    } finally {
      unlisten();
    }
  }

  private async checkOut(signal: AbortSignal): Promise<PoolClient> {
    for (;;) {
      if (this.pool.ending) throw new Failure('storage', 'The PostgreSQL store has been closed.');

      const client = await this.pool.connect();

      if (signal.aborted) {
        client.release();
        throw reasonOf(signal);
      }

      if (this.trusted.has(client) || !this.prepared.has(client)) return client;
      discard(client);
    }
  }

  private async prepare(client: Client): Promise<void> {
    await (this.poolerCheck ??= this.checkPooler(client).catch((error: unknown) => {
      this.poolerCheck = undefined;
      throw error;
    }));

    await prepare(client, this.address.name, this.address.leaseMs);
    this.prepared.add(client);
    this.wasReached = true;
  }

  /**
   * Locks, `LISTEN` and settings need a backend for each connection. A pooler that shares them gives
   * two connections the same one, or one connection several. Nothing is set before this is known.
   */
  private async checkPooler(client: Client): Promise<void> {
    const backend = await backendOf(client);

    // A pooler greets with a process id of its own making.
    if (backend === objectOf(client).processID) return;

    const other = new Client({
      ...this.config,
      query_timeout: this.config.connectionTimeoutMillis,
    });

    try {
      await other.on('error', () => undefined).connect();

      for (const each of [client, other, other, client, client, other]) {
        const isItsOwn = ((await backendOf(each)) === backend) === (each === client);
        if (!isItsOwn) throw sharedConnections(this.address.name);
      }
    } finally {
      cut(other);
    }
  }
}
