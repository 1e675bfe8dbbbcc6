import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { BlockList, connect, isIP, type Socket } from 'node:net';
import { unescape } from 'node:querystring';
import { connect as connectTls, rootCertificates } from 'node:tls';
import { onAbort } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { portOf, proxyFor, socketHostOf } from '../../../domain/setup/proxy.js';
import type { Environment } from '../../../ports/configuration.js';
import { privateCertificates } from '../certificates.js';
import { machineMayListen } from './proxy-listeners.js';

export interface ProxyOptions {
  /** Names the user's own proxy. */
  readonly environment: Environment;
  /**
   * Connects to a server that the sandbox's own commands run on their loopback. Undefined if none
   * listens there. Absent where the sandbox has no network of its own.
   */
  readonly connectInside?: (host: string, port: number) => Promise<Socket | undefined>;
}

/** Resolves once the command may reach the origin, which may take minutes. Rejects with the reason, for a person. */
export type HostGate = (origin: URL) => Promise<void>;

export interface Route {
  readonly socket: Socket;
  /** Set if the socket leads to the user's proxy, which needs the whole URL and these headers. */
  readonly proxyHeaders?: Record<string, string>;
}

/** Node's own quarter of a second gives up on an address that is merely far away. */
const ADDRESS_ATTEMPT_MS = 2000;
const LINGER_MS = 30_000;

const LINK_LOCAL = new BlockList();
LINK_LOCAL.addSubnet('169.254.0.0', 16);
LINK_LOCAL.addSubnet('fe80::', 10, 'ipv6');

/**
 * Opens the way for one request of a confined command. The signal ends all that it opened.
 * Fails with `permission_denied` if the gate refuses, and with `no_listener` for a closed local port.
 */
export class Dial {
  constructor(
    private readonly options: ProxyOptions,
    private readonly gate: HostGate | undefined,
    private readonly signal: AbortSignal,
  ) {}

  /** A stream of bytes to the origin's port. */
  async tunnel(origin: URL): Promise<Socket> {
    const { socket, proxyHeaders: headers } = await this.route(origin);
    if (!headers) return socket;

    const path = `${origin.hostname}:${portOf(origin)}`;

    return new Promise((resolve, reject) => {
      request({
        method: 'CONNECT',
        path,
        headers: { host: path, connection: 'keep-alive', ...headers },
        createConnection: () => socket,
      })
        .on('error', reject)
        .on('connect', ({ statusCode = 0 }: IncomingMessage, _socket, head: Buffer) => {
          if (statusCode < 200 || statusCode > 299) {
            reject(proxyRefusal(statusCode));
            return;
          }

          socket.unshift(head);
          resolve(socket);
        })
        .end();
    });
  }

  /** A connection on which to speak HTTP with the origin itself. */
  async endToEnd(origin: URL): Promise<Route> {
    const socket = await this.tunnel(origin);

    return { socket: await this.securedFor(origin, socket) };
  }

  /** A connection to the origin's port, or to the user's proxy for it. */
  async route(origin: URL): Promise<Route> {
    const loopback = loopbackAddresses(origin);
    if (loopback) return { socket: await this.toLoopback(origin, loopback) };

    await this.ask(origin);

    const proxy = proxyFor(origin, this.options.environment);
    if (!proxy) return { socket: await this.toOutside(origin) };

    try {
      const socket = await this.connectTo(await addressesOf(proxy), portOf(proxy));

      return { socket: await this.securedFor(proxy, socket), proxyHeaders: credentialsOf(proxy) };
    } catch (error) {
      throw new Error(`The proxy ${proxy.host} failed: ${causeOf(error)}`, { cause: error });
    }
  }

  private async toLoopback(origin: URL, addresses: readonly string[]): Promise<Socket> {
    const port = portOf(origin);

    for (const address of addresses) {
      const inside = await this.options.connectInside?.(address, port);
      if (inside) return this.own(inside);
    }

    const closed = new Failure('no_listener', `Nothing listens on port ${port}.`);
    if (!(await machineMayListen(port))) throw closed;

    await this.ask(origin);

    return this.connectTo(addresses, port).catch((error: unknown) => {
      throw causeOf(error).includes('ECONNREFUSED') ? closed : error;
    });
  }

  /** Leave to reach a name is no leave to reach the machine, wherever its owner points it. */
  private async toOutside(origin: URL): Promise<Socket> {
    const port = portOf(origin);
    const addresses = await addressesOf(origin);
    const isName = !isIP(socketHostOf(origin));
    const allowed = addresses.filter((address) => !isName || !isLocal(address));
    if (allowed.length > 0) return this.connectTo(allowed, port);

    let failure: unknown;

    for (const address of addresses) {
      await this.ask(originAt(address, origin));

      try {
        return await this.connectTo([address], port);
      } catch (error) {
        failure = error;
      }
    }

    throw failure;
  }

  private async ask(origin: URL): Promise<void> {
    this.signal.throwIfAborted();

    try {
      if (!this.gate) throw new Error("This command may reach only the sandbox's own servers.");
      await this.gate(new URL(origin));
    } catch (error) {
      const text = `Berth's sandbox refused ${origin.host}: ${messageOf(error)}`;

      throw new Failure('permission_denied', text);
    }

    this.signal.throwIfAborted();
  }

  /** Tries these addresses and no others: a second lookup could give another answer. */
  private async connectTo(addresses: readonly string[], port: number): Promise<Socket> {
    this.signal.throwIfAborted();

    const found = addresses.map((address) => ({ address, family: isIP(address) }));
    const socket = connect({
      port,
      lookup: (_name, _options, done) => process.nextTick(done, null, found),
      autoSelectFamily: true,
      autoSelectFamilyAttemptTimeout: ADDRESS_ATTEMPT_MS,
    });

    await once(this.own(socket), 'connect', { signal: this.signal });

    return socket;
  }

  private async securedFor(url: URL, socket: Socket): Promise<Socket> {
    if (url.protocol !== 'https:') return socket;

    const host = socketHostOf(url);
    const added = await privateCertificates(this.options.environment);
    if (socket.destroyed) throw new Error('The connection was closed.');

    const secured = connectTls({
      socket,
      host,
      servername: isIP(host) ? undefined : host,
      ca: added.length > 0 ? [...rootCertificates, ...added] : undefined,
    });

    await once(this.own(secured), 'secureConnect', { signal: this.signal });

    return secured;
  }

  private own(socket: Socket): Socket {
    socket.allowHalfOpen = true;
    socket.setNoDelay().on('error', () => socket.destroy());
    // One that was ended in good order may still have a tunnel's last bytes to deliver.
    onAbort(this.signal, () => {
      if (!socket.writableEnded || !socket.readableEnded) socket.destroy();
      else socket.unref().setTimeout(LINGER_MS, () => socket.destroy());
    });
    this.signal.throwIfAborted();

    return socket;
  }
}

function credentialsOf({ username, password }: URL): Record<string, string> {
  const pair = Buffer.from(`${unescape(username)}:${unescape(password)}`).toString('base64');

  return username || password ? { 'Proxy-Authorization': `Basic ${pair}` } : {};
}

/** Only the status is passed on, since a proxy's own words may repeat the password. */
export function proxyRefusal(status: number): Error {
  const advice = status === 407 ? ' Check the user name and password in its URL.' : '';

  return new Error(`The user's proxy answered with status ${status}.${advice}`);
}

/** When several addresses have failed, Node's error has no message of its own. */
export function causeOf(error: unknown): string {
  const hasParts = typeof error === 'object' && error !== null && 'errors' in error;

  return hasParts && Array.isArray(error.errors)
    ? error.errors.map(messageOf).join('; ')
    : messageOf(error);
}

/** Where a host leads, if it names the loopback. A URL spells each address in only one way. */
export function loopbackAddresses({ hostname }: URL): string[] | undefined {
  if (/(?:^|\.)localhost\.?$/.test(hostname)) return ['127.0.0.1', '::1'];
  if (hostname === '[::1]' || hostname === '[::]') return ['::1'];

  const mapped = /^\[::ffff:(\w+):(\w+)\]$/.exec(hostname)?.slice(1);
  const groups = mapped?.map((group) => parseInt(group, 16));
  const address = groups?.flatMap((group) => [group >> 8, group & 255]).join('.') ?? hostname;

  if (address === '0.0.0.0') return ['127.0.0.1'];

  return isIP(address) && address.startsWith('127.') ? [address] : undefined;
}

function isLocal(address: string): boolean {
  return (
    LINK_LOCAL.check(address, isIP(address) === 6 ? 'ipv6' : 'ipv4') ||
    loopbackAddresses(originAt(address, new URL('http://localhost'))) !== undefined
  );
}

function originAt(address: string, origin: URL): URL {
  const host = isIP(address) === 6 ? `[${address.replace(/%.*/, '')}]` : address;

  return new URL(`${origin.protocol}//${host}:${portOf(origin)}`);
}

async function addressesOf(url: URL): Promise<string[]> {
  const host = socketHostOf(url);
  if (isIP(host)) return [host];

  return loopbackAddresses(url) ?? (await dns.lookup(host, { all: true })).map((a) => a.address);
}
