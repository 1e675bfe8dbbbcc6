import type { RequestOptions } from 'node:https';
import { isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { portOf, socketHostOf } from '../../../domain/setup/proxy.js';

/** Idle connections close before a router is likely to drop them unnoticed. */
export const POOL_OPTIONS = { keepAlive: true, noDelay: true, timeout: 60_000 };

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};

  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);

  return { 'proxy-authorization': `Basic ${credentials.toString('base64')}` };
}

/** Without a `servername`, TLS would expect the proxy to bear the name in the Host header. */
export function addressOf(proxy: URL): RequestOptions {
  const hostname = socketHostOf(proxy);
  const servername = isIP(hostname) ? '' : hostname;

  return { protocol: proxy.protocol, hostname, port: portOf(proxy), servername };
}
