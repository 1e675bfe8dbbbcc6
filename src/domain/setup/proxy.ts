import type { Environment } from '../../ports/configuration.js';
import { Failure } from '../base/failure.js';

const IPV6_GROUPS = 8;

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

/** The host as a socket takes it: an IPv6 address loses its brackets. */
export function socketHostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, '');
}

export function portOf(url: URL): number {
  return Number(url.port) || (url.protocol === 'https:' ? 443 : 80);
}

function variable(environment: Environment, name: string): string {
  return (environment[name] || environment[name.toUpperCase()] || '').trim();
}

function covers(exemption: string, url: URL): boolean {
  const host = socketHostOf(url);

  if (exemption === '*' || exemption === host) return true;
  if (exemption.includes('/')) return isInSubnet(url, exemption);

  const [, domain, port] = /^\*?\.?(.+?)(?::(\d+))?$/.exec(exemption) ?? [];
  if (!domain || (port && Number(port) !== portOf(url))) return false;

  return url.hostname === domain || (!addressBits(url) && host.endsWith(`.${domain}`));
}

function isInSubnet(url: URL, subnet: string): boolean {
  const [, network = '', length] = /^([\da-f.:]+)\/(\d+)$/.exec(subnet) ?? [];
  const origin = network.includes(':') ? `http://[${network}]` : `http://${network}`;
  const wanted = URL.canParse(origin) ? addressBits(new URL(origin)) : undefined;
  const actual = addressBits(url);

  if (!wanted || wanted.length !== actual?.length || Number(length) > wanted.length) return false;

  return actual.startsWith(wanted.slice(0, Number(length)));
}

/** The binary digits of a host that is an IP address. A URL spells each in only one way. */
function addressBits(url: URL): string | undefined {
  const host = socketHostOf(url);

  const bits = (groups: readonly string[], radix: number, width: number): string =>
    groups.map((group) => parseInt(group, radix).toString(2).padStart(width, '0')).join('');

  if (/^\d+(?:\.\d+){3}$/.test(host)) return bits(host.split('.'), 10, 8);
  if (!host.includes(':')) return undefined;

  const [start = [], end = []] = host.split('::').map((half) => (half ? half.split(':') : []));
  const zeros = Array.from({ length: IPV6_GROUPS - start.length - end.length }, () => '0');

  return bits([...start, ...zeros, ...end], 16, 16);
}
