import { readFile } from 'node:fs/promises';
import { createSecureContext } from 'node:tls';
import type { Dialer } from '../adapters/host/client/host-connector.js';
import type { Link } from '../adapters/host/rpc-channel.js';
import { linkPair } from '../adapters/host/server/link-pair.js';
import { HostPaths } from '../adapters/host/socket/host-paths.js';
import { SocketDialer } from '../adapters/host/socket/socket-dialer.js';
import { FileAccount } from '../adapters/local/config/file-account.js';
import { homeOf } from '../adapters/local/config/home.js';
import { noteServer, tokenToServe } from '../adapters/local/config/server-token.js';
import { KernelLock } from '../adapters/local/store/kernel-lock.js';
import { isLoopback, listenAddress, nameOf, originNamed } from '../adapters/websocket/addresses.js';
import { ACP_PATH } from '../adapters/websocket/greeting.js';
import { Gate } from '../adapters/websocket/server/gate.js';
import { Listener } from '../adapters/websocket/server/listener.js';
import { Deferred, Sequencer, sleep, waitAtMost } from '../domain/base/async.js';
import { Failure, messageOf } from '../domain/base/failure.js';
import type { Environment } from '../ports/configuration.js';
import type { Adapters } from './adapters.js';
import { configured } from './configured.js';
import { claimHost, type Host, startHost } from './host-process.js';
import { localAdapters } from './local-adapters.js';
import { NetworkClients } from './network-clients.js';
import { storedSessions, tidySessions } from './stored-sessions.js';

const BUSY_CHECK_MS = 50;
const TIDY_MS = 3_600_000;

export interface ServerFlags {
  readonly listen: string;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly behindProxy?: boolean;
  readonly allowOrigin?: readonly string[];
}

interface NetworkServer {
  readonly url: string;
  /** The variable or the file that holds the token. */
  readonly tokenSource: string;
  /** Resolves when the process may exit. */
  readonly ended: Promise<void>;

  /** Takes no more work, and stops once what runs has ended or has had its time. */
  readonly drain: () => void;
  readonly stop: () => void;
  readonly report: (error: unknown) => void;
}

/** Reaches the host of the home, and makes this process that host whenever there is none. */
class ServerHost implements Dialer {
  own: Host | undefined;

  private readonly socket: SocketDialer;
  private readonly claims = new Sequencer();

  constructor(
    adapters: Adapters,
    private readonly environment: Environment,
    private readonly start: (paths: HostPaths | undefined) => Promise<Host>,
  ) {
    const paths = new HostPaths(homeOf(environment));

    this.socket = new SocketDialer({
      ...adapters,
      paths,
      locks: KernelLock,
      launch: () => this.claim(),
    });
  }

  /** With `mayStandAlone`, a host that is taken is done without. */
  claim(mayStandAlone = false): Promise<void> {
    return this.claims.run(async () => {
      if (this.own) return;

      const paths = await claimHost(this.environment);
      if (paths || mayStandAlone) this.own = await this.start(paths);
    });
  }

  async find(signal: AbortSignal): Promise<Link | undefined> {
    return this.ownLink() ?? this.socket.find(signal);
  }

  async findOrStart(signal: AbortSignal): Promise<Link> {
    return this.ownLink() ?? this.socket.findOrStart(signal);
  }

  private ownLink(): Link | undefined {
    if (!this.own) return undefined;

    const [near, far] = linkPair();

    this.own.server.accept(far);

    return near;
  }
}

async function readTls({
  tlsCert,
  tlsKey,
}: ServerFlags): Promise<{ cert: Buffer; key: Buffer } | undefined> {
  if (tlsCert === undefined && tlsKey === undefined) return undefined;

  if (tlsCert === undefined || tlsKey === undefined) {
    throw new Failure('usage', 'TLS needs both --tls-cert and --tls-key.');
  }

  try {
    const tls = { cert: await readFile(tlsCert), key: await readFile(tlsKey) };

    createSecureContext(tls);
    if (tls.cert.length === 0 || tls.key.length === 0) throw new Error('a file is empty');

    return tls;
  } catch (error) {
    throw new Failure(
      'usage',
      `--tls-cert and --tls-key must name a certificate and its unencrypted key, as PEM: ${messageOf(error)}`,
    );
  }
}

/** Berth as a server: ACP over WebSocket, in front of the shared host's runtime. */
export async function serveNetwork(
  environment: Environment,
  version: string,
  flags: ServerFlags,
): Promise<NetworkServer> {
  const address = listenAddress(flags.listen);
  const origins = (flags.allowOrigin ?? []).map(originNamed);
  const tls = await readTls(flags);

  if (!tls && !flags.behindProxy && !isLoopback(address.host)) {
    throw new Failure(
      'usage',
      `On ${address.host}, the token and your work would cross the network unencrypted. Add --tls-cert and --tls-key, or --behind-proxy if a proxy in front provides TLS.`,
    );
  }

  // A wrong address or password shows now, and not at the first client.
  const database = await storedSessions(environment).tryDatabase();
  const token = await tokenToServe(environment);
  const adapters = await configured(localAdapters(environment), environment);
  const { clock, limits, logger } = adapters;
  const stopping = new Deferred();
  const stopped = new AbortController();

  adapters.redactor.add([token.value]);

  const host = new ServerHost(adapters, environment, async (paths) => {
    const started = await startHost(adapters, paths, { version, staysWhenIdle: true });

    void started.server.closed.then(stopping.resolve);

    return started;
  });

  const clients = new NetworkClients({
    adapters,
    version,
    dialer: host,
    openAccount: (variables) =>
      FileAccount.open(adapters.configurations, { ...environment, ...variables }),
  });

  const listener = new Listener({
    ...adapters,
    tls,
    gate: new Gate(token.value, origins),
    accept: (link, greeting) => clients.serve(link, greeting),
    isWorthKeeping: (link) => clients.isWorthKeeping(link),
  });

  const bound = await listener.listen(address);

  let withdraw: () => Promise<void>;

  try {
    await host.claim(database !== undefined);
    withdraw = await noteServer(environment, bound);
  } catch (error) {
    await listener.close();
    throw error;
  }

  void adapters.mendFiles?.();
  setInterval(() => void tidySessions(environment).catch(() => undefined), TIDY_MS).unref();

  const finishWork = async (): Promise<void> => {
    await host.own?.runtime.drain();

    // Their last answers are still on the way.
    do await sleep(clock, BUSY_CHECK_MS, stopped.signal);
    while (clients.areBusy);
  };

  // The links go first, so that no client takes the end of its turn for a cancel.
  const ended = stopping.promise.then(async () => {
    await withdraw();

    const closing = listener.close();

    stopped.abort();
    host.own?.server.close();
    await Promise.all([closing, host.own?.ended]);
  });

  return {
    url: `${tls ? 'wss' : 'ws'}://${nameOf({ ...address, port: bound.port })}${ACP_PATH}`,
    tokenSource: token.source,
    ended,
    drain() {
      listener.drain();
      void waitAtMost(clock, limits.serverDrainSeconds * 1000, finishWork()).then(stopping.resolve);
    },
    stop: () => stopping.resolve(),
    report: (error) => logger.log('error', 'Stray error', { cause: messageOf(error) }),
  };
}
