import type { RequestOptions } from 'node:https';
import { BlockList, isIP } from 'node:net';
import { unescape } from 'node:querystring';
import { Failure } from '../../../domain/failure.js';
import type { Environment } from '../../../ports/configuration.js';

/** The proxy that the environment names for an address, by the conventions of curl. */
export function proxyFor(url: URL, environment: Environment): URL | undefined {
  const scheme = url.protocol.slice(0, -1);
  const value = variable(environment, `${scheme}_proxy`) || variable(environment, 'all_proxy');
  if (!value) return undefined;

  const exemptions = variable(environment, 'no_proxy')
    .toLowerCase()
    .split(/[\s,]+/);
  if (exemptions.some((exemption) => covers(exemption, url))) return undefined;

  const address = value.includes('://') ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);

  throw new Failure(
    'configuration',
    `${scheme.toUpperCase()}_PROXY or ALL_PROXY does not name an HTTP or HTTPS proxy; SOCKS is not supported. Set it to http://host:port, or add ${url.hostname} to NO_PROXY.`,
  );
}

export function proxyHeaders({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};

  const credentials = Buffer.from(`${unescape(username)}:${unescape(password)}`);

  return { 'proxy-authorization': `Basic ${credentials.toString('base64')}` };
}

/** Without a `servername`, TLS would expect the proxy to bear the name in the Host header. */
export function addressOf(proxy: URL): RequestOptions {
  const hostname = hostOf(proxy);
  const servername = isIP(hostname) ? '' : hostname;

  return { protocol: proxy.protocol, hostname, port: portOf(proxy), servername };
}

/** The host as a socket takes it: an IPv6 address loses its brackets. */
function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

function variable(environment: Environment, name: string): string {
  return (environment[name] || environment[name.toUpperCase()] || '').trim();
}

function covers(exemption: string, url: URL): boolean {
  const host = hostOf(url);

  if (exemption === '*' || exemption === host) return true;
  if (exemption.includes('/')) return isInSubnet(host, exemption);

  const [, domain, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(exemption) ?? [];
  if (!domain || (port && Number(port) !== portOf(url))) return false;

  return url.hostname === domain || (!isIP(host) && host.endsWith(`.${domain}`));
}

function isInSubnet(host: string, subnet: string): boolean {
  const [network = '', length = ''] = subnet.split('/');
  const version = isIP(network);
  const isValid = /^\d+$/.test(length) && Number(length) <= (version === 4 ? 32 : 128);
  if (!version || version !== isIP(host) || !isValid) return false;

  const family = version === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  list.addSubnet(network, Number(length), family);

  return list.check(host, family);
}
