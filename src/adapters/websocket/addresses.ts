import { BlockList, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';
import { Failure } from '../../domain/base/failure.js';
import { ACP_PATH } from './greeting.js';

const LOOPBACK = new BlockList();

LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

const LISTEN = /^(?:(?<host>\[[\da-f:.]+\]|[\w.-]+)?:)?(?<port>\d{1,5})$/i;
const LAST_PORT = 65_535;

export interface ListenAddress {
  readonly host: string;
  readonly port: number;
}

export function withoutBrackets(host: string): string {
  return host.replace(/^\[(.*)\]$/, '$1');
}

export function isLoopback(name: string): boolean {
  const host = withoutBrackets(name).toLowerCase();
  const family = isIP(host);

  return family === 0 ? host === 'localhost' : LOOPBACK.check(host, family === 4 ? 'ipv4' : 'ipv6');
}

export function nameOf({ host, port }: ListenAddress): string {
  return `${host.includes(':') ? `[${host}]` : host}:${port}`;
}

/** What a server on this machine may be bound to, if it took a connection to this address. */
export function bindingsOf({ host, port }: ListenAddress): ListenAddress[] {
  const own = Object.values(networkInterfaces()).flatMap((addresses = []) => addresses);
  if (!isLoopback(host) && own.every(({ address }) => address !== host)) return [];

  return [host, '::', ...(isIP(host) === 4 ? ['0.0.0.0'] : [])].map((host) => ({ host, port }));
}

/** A port alone is one of loopback. */
export function listenAddress(text: string): ListenAddress {
  const { host = '127.0.0.1', port } = LISTEN.exec(text.trim())?.groups ?? {};

  if (port === undefined || Number(port) > LAST_PORT) {
    throw new Failure('usage', '--listen must be HOST:PORT, such as 127.0.0.1:7420 or [::1]:7420.');
  }

  return { host: withoutBrackets(host), port: Number(port) };
}

/** As a browser names it. Apps have schemes of their own, to which `URL` gives no origin. */
export function originNamed(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.host && !url.host.includes('*')) return `${url.protocol}//${url.host}`;

  throw new Failure('usage', '--allow-origin must be one origin, such as https://app.example.com.');
}

/** The text is never repeated, since a mistaken one may hold the token. */
export function serverUrl(text: string, allowsCleartext: boolean): URL {
  const written = text.trim().replace(/^http/i, 'ws');
  const url = /^wss?:\/\//i.test(written) && URL.canParse(written) ? new URL(written) : undefined;

  if (!url) {
    throw new Failure(
      'usage',
      '--connect must be a ws:// or wss:// address, such as ws://127.0.0.1:7420/acp.',
    );
  }

  if (url.username || url.password) {
    throw new Failure(
      'usage',
      '--connect takes no name or password in its address. Put the token in BERTH_TOKEN.',
    );
  }

  if (url.protocol === 'ws:' && !isLoopback(url.hostname) && !allowsCleartext) {
    throw new Failure(
      'usage',
      `ws:// would send the token and your work to ${url.host} unencrypted. Use wss://, or add --cleartext if the network itself encrypts, as a VPN does.`,
    );
  }

  url.hash = '';
  if (url.pathname === '/') url.pathname = ACP_PATH;

  return url;
}
