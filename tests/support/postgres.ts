import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import * as fs from 'node:fs';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import type { Client } from 'pg';
import { until } from './trial.js';

const VERSIONS = '/usr/lib/postgresql';

/** Where Debian puts the server's programs. Undefined if it is not installed. */
export const POSTGRES_BIN = (fs.existsSync(VERSIONS) ? fs.readdirSync(VERSIONS) : [])
  .map((version) => join(VERSIONS, version, 'bin'))
  .findLast((folder) => fs.existsSync(join(folder, 'initdb')));

export const PASSWORD = 'made-up/pass@word-1';

/** The server refuses to run as root. */
const USER = process.getuid?.() === 0 ? { uid: 65534, gid: 65534 } : undefined;

export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');

  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');

  return port;
}

/** A throwaway server on loopback, which wants a password. */
export class Cluster {
  port = 0;

  private folder = '';
  private server?: ChildProcess;
  private admin?: Client;
  private schemas = 0;

  constructor(private readonly syncs = false) {}

  async create() {
    this.folder = fs.mkdtempSync('/tmp/berth-postgres-');
    this.port = await freePort();
    fs.writeFileSync(join(this.folder, 'password'), PASSWORD, { mode: 0o644 });
    if (USER) fs.chownSync(this.folder, USER.uid, USER.gid);

    execFileSync(
      join(POSTGRES_BIN!, 'initdb'),
      '-D data -U berth -A scram-sha-256 --pwfile password -E UTF8 --no-locale --no-sync'.split(
        ' ',
      ),
      { ...USER, cwd: this.folder, env: {}, stdio: 'pipe' },
    );

    await this.start();
  }

  async start() {
    const args = ['-D', 'data', '-p', `${this.port}`, '-h', '127.0.0.1', '-k', this.folder];

    this.server = spawn(join(POSTGRES_BIN!, 'postgres'), this.syncs ? args : [...args, '-F'], {
      ...USER,
      cwd: this.folder,
      env: {},
      stdio: 'ignore',
    });

    this.admin = await until(() => this.connect().catch(() => undefined), 'PostgreSQL');
  }

  /** `immediate` is as in a crash: it writes nothing more, and recovers at its next start. */
  async stop(mode: 'fast' | 'immediate' = 'immediate') {
    const { server } = this;

    this.server = undefined;
    if (server?.kill(mode === 'fast' ? 'SIGINT' : 'SIGQUIT')) await once(server, 'exit');
  }

  /** From now on it offers TLS too. */
  async offerTls({ key, cert }: { key: string; cert: string }) {
    for (const [name, text] of Object.entries({ 'server.key': key, 'server.crt': cert })) {
      const path = join(this.folder, 'data', name);

      fs.writeFileSync(path, text, { mode: 0o600 });
      if (USER) fs.chownSync(path, USER.uid, USER.gid);
    }

    await this.sql('alter system set ssl = on');
    await this.sql('select pg_reload_conf()');
    await until(async () => (await this.sql('show ssl'))[0].ssl === 'on', 'TLS');
  }

  async destroy() {
    await this.stop();
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  url({ user = 'berth', password = PASSWORD, port = this.port, database = 'postgres' } = {}) {
    return `postgres://${user}${password && `:${encodeURIComponent(password)}`}@127.0.0.1:${port}/${database}`;
  }

  /** An empty schema, which is cheaper than a database. */
  async newSchema() {
    const name = `schema_${(this.schemas += 1)}`;

    await this.sql(`create schema ${name}`);

    return {
      name,
      url: (parts?: Parameters<Cluster['url']>[0]) =>
        `${this.url(parts)}?options=-c%20search_path%3D${name}`,
      sql: (text: string) => this.sql(`set search_path = ${name}; ${text}`),
    };
  }

  /** The rows of the last statement. */
  async sql(text: string) {
    return [await this.admin!.query(text)].flat().at(-1)!.rows;
  }

  private async connect() {
    // The benchmark is bundled as ESM, in which pg cannot load.
    const pg: typeof import('pg') = createRequire(resolve('package.json'))('pg');
    const client = new pg.Client(this.url()).on('error', () => {});

    await client.connect();

    return client;
  }
}

export type Schema = Awaited<ReturnType<Cluster['newSchema']>>;

/** Stands between a store and its server, and brings faults about. */
export class Relay {
  port = 0;
  /** The connection that next answers with this text is cut before it can. */
  losesAnswerWith?: string;
  /** Nothing gets through, and nobody is told. */
  isSilent = false;
  /** Changes what the server says, which it is given as Latin-1. */
  rewrite = (answer: string) => answer;

  private readonly server = createServer({ noDelay: true }, (client) => this.relay(client));
  private readonly sockets = new Set<Socket>();
  private readonly listeners: Socket[] = [];
  private held?: (() => void)[];

  constructor(private readonly target: number) {}

  async start() {
    await once(this.server.listen(0, '127.0.0.1'), 'listening');
    this.port = (this.server.address() as AddressInfo).port;

    return this;
  }

  /** Cuts the connection that shows the owner to be alive, and waits until it has made another. */
  async cutPresence() {
    const { length } = this.listeners;

    this.listeners.at(-1)!.destroy();
    await until(() => this.listeners.length > length, 'a new connection');
  }

  /** Holds statements up. They arrive even if their sender has given up by then. */
  hold() {
    const held = (this.held = []) as (() => void)[];

    return () => {
      this.held = undefined;
      for (const send of held) send();
    };
  }

  close() {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  private relay(client: Socket) {
    const server = connect({ port: this.target, host: '127.0.0.1', noDelay: true });
    let hasRunStatements = false;

    const forward = (send: () => void) => {
      if (this.isSilent) return;

      if (this.held && hasRunStatements) this.held.push(send);
      else send();
    };

    for (const socket of [client, server]) this.sockets.add(socket.on('error', () => {}));

    client.on('data', (data) => {
      if (data.includes('listen berth_')) this.listeners.push(client);

      // Only the pool's statements have names.
      hasRunStatements ||= /berth_[\da-f]{24}/.test(data.toString('latin1'));
      forward(() => server.write(data));
    });

    server.on('data', (data) => {
      if (this.losesAnswerWith && hasRunStatements && data.includes(this.losesAnswerWith)) {
        this.losesAnswerWith = undefined;
        client.destroy();
      } else if (!this.isSilent) client.write(this.rewrite(data.toString('latin1')), 'latin1');
    });

    client.on('close', () => forward(() => server.end()));
    server.on('close', () => this.isSilent || client.end());
  }
}
