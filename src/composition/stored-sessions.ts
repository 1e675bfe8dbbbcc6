import { join } from 'node:path';
import { homeOf } from '../adapters/local/config/home.js';
import { storeAddress } from '../adapters/local/config/store-setting.js';
import { FileOutputStore } from '../adapters/local/store/file-output-store.js';
import { FileSessionStore } from '../adapters/local/store/file-session-store.js';
import { SystemClock } from '../adapters/local/system-clock.js';
import { type Address, parseAddress } from '../adapters/postgres/address.js';
import type { PostgresSessionStore } from '../adapters/postgres/postgres-session-store.js';
import { runAll } from '../domain/base/async.js';
import type { StoredEvent } from '../domain/base/events/session-event.js';
import { Failure } from '../domain/base/failure.js';
import type { CopyRoute } from '../domain/runtime/copy-session.js';
import type { Environment } from '../ports/configuration.js';
import type { OutputCopiesPort } from '../ports/output-store.js';
import type {
  OpenedLog,
  Origin,
  RecordPage,
  RecordQuery,
  SessionLog,
  SessionPage,
  SessionQuery,
  SessionStorePort,
} from '../ports/session-store.js';

function nameOf(address: Address | undefined): string {
  return address?.identity ?? 'files';
}

/** The files in Berth's home, or the user's database. The first use settles which, for good. */
export class StoredSessions implements SessionStorePort {
  readonly home: string;

  private readonly files: FileSessionStore;
  private choice?: { readonly address: Address | undefined };
  private database?: PostgresSessionStore;

  constructor(private readonly environment: Environment) {
    this.home = homeOf(environment);
    this.files = new FileSessionStore(this.home);
  }

  get outputCopies(): OutputCopiesPort | undefined {
    return this.database?.outputs;
  }

  async name(): Promise<string> {
    return nameOf(await this.address());
  }

  /** No new session goes to a store that the configuration has ceased to name. */
  async create(
    sessionId: string,
    events: readonly StoredEvent[],
    origin?: Origin,
  ): Promise<SessionLog> {
    const [inUse, wanted] = [await this.name(), nameOf(await this.readAddress())];

    if (inUse !== wanted) {
      throw new Failure(
        'configuration',
        `Sessions are now to be kept in ${wanted}, but this Berth has been keeping them in ${inUse}. Restart it; with --shared, run "berth host stop" too.`,
      );
    }

    return (await this.store()).create(sessionId, events, origin);
  }

  async open(sessionId: string, waitMs: number, signal: AbortSignal): Promise<OpenedLog> {
    return (await this.store()).open(sessionId, waitMs, signal);
  }

  async *pages(sessionId: string, query?: RecordQuery): AsyncIterable<RecordPage> {
    yield* (await this.store()).pages(sessionId, query);
  }

  async list(query: SessionQuery, pageSize: number): Promise<SessionPage> {
    return (await this.store()).list(query, pageSize);
  }

  async bytesOf(sessionId: string): Promise<number> {
    return (await this.store()).bytesOf(sessionId);
  }

  async delete(sessionId: string, waitMs: number): Promise<void> {
    const database = await this.chosenDatabase();
    if (!database) return this.files.delete(sessionId, waitMs);

    await this.files.deleteWithTraces(sessionId, database, () =>
      database.delete(sessionId, waitMs),
    );
  }

  /** An unused session has nothing beside its records. */
  async expire(sessionId: string, before: number, isUnused: () => Promise<boolean>): Promise<void> {
    const database = await this.chosenDatabase();
    if (!database) return this.files.expire(sessionId, before, isUnused);

    await database.deleteIf(
      sessionId,
      0,
      async () => ((await database.updatedAt(sessionId)) ?? Infinity) < before && isUnused(),
    );
  }

  /** Names the database once it has answered, and then closes it. Undefined if there is none. */
  async tryDatabase(): Promise<string | undefined> {
    const database = await this.chosenDatabase();

    await runAll([() => database?.check(), () => database?.close()]);

    return database?.address.identity;
  }

  /** Ends its connections to the database. A later call makes new ones. */
  async disconnect(): Promise<void> {
    const { database } = this;

    this.database = undefined;
    await database?.close();
  }

  async routeTo(end: 'postgres' | 'files'): Promise<CopyRoute> {
    const { files } = this;
    const database = await this.chosenDatabase();

    if (!database) {
      throw new Failure(
        'configuration',
        'No database is set. Give its address as BERTH_STORE, or as "store" in config.json.',
      );
    }

    await database.list({}, 1);

    const local = new FileOutputStore(this.home);
    const copies = database.outputs;

    async function upload(sessionId: string): Promise<void> {
      const folder = local.folderOf(sessionId);
      const stored = new Set((await copies.list(sessionId)).map(({ name }) => name));

      for (const { name } of await local.list(folder)) {
        if (!stored.has(name)) await copies.upload(sessionId, join(folder, name));
      }
    }

    async function download(sessionId: string): Promise<void> {
      for (const { name } of await copies.list(sessionId)) {
        await copies.download(sessionId, join(local.folderOf(sessionId), name));
      }
    }

    const noteCopy = (sessionId: string): Promise<void> => files.noteCopyInDatabase(sessionId);

    return end === 'postgres'
      ? { source: files, target: database, copyOutput: upload, noteCopy }
      : { source: database, target: files, copyOutput: download, noteCopy };
  }

  private async store(): Promise<FileSessionStore | PostgresSessionStore> {
    return (await this.chosenDatabase()) ?? this.files;
  }

  private async chosenDatabase(): Promise<PostgresSessionStore | undefined> {
    const address = await this.address();
    if (!address || this.database) return this.database;

    const loaded = await import('../adapters/postgres/postgres-session-store.js');

    return (this.database ??= new loaded.PostgresSessionStore(address, new SystemClock()));
  }

  private async address(): Promise<Address | undefined> {
    const read = this.choice ?? { address: await this.readAddress() };

    return (this.choice ??= read).address;
  }

  private async readAddress(): Promise<Address | undefined> {
    const text = await storeAddress(this.environment);

    return text === undefined ? undefined : parseAddress(text);
  }
}

/** Where sessions are kept. Nothing is read or loaded until it is used. */
export function storedSessions(environment: Environment): StoredSessions {
  return new StoredSessions(environment);
}

export async function tidySessions(environment: Environment): Promise<void> {
  const { removeUnusedSessions } = await import('../adapters/local/store/unused-sessions.js');

  await removeUnusedSessions(storedSessions(environment), Date.now());
}
