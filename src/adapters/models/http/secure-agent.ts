import type { Agent as AnyAgent } from 'node:http';
import { Agent } from 'node:https';
import { createSecureContext, rootCertificates } from 'node:tls';
import { POOL_OPTIONS } from './proxy.js';

/** Shared by all sessions: one for each proxy and set of trusted certificates. */
const agents = new Map<string, AnyAgent>();

export async function secureAgent(certificates: readonly string[], proxy?: URL): Promise<AnyAgent> {
  const tunnels = proxy && (await import('./tunnel-agent.js'));
  const key = [proxy?.href, ...certificates].join('\n');
  let agent = agents.get(key);

  if (!agent) {
    const secureContext =
      certificates.length > 0
        ? createSecureContext({ ca: [...rootCertificates, ...certificates] })
        : undefined;

    agent = tunnels
      ? new tunnels.TunnelAgent(proxy, secureContext)
      : new Agent({ ...POOL_OPTIONS, secureContext });
    agents.set(key, agent);
  }

  return agent;
}
