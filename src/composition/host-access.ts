import { resolve } from 'node:path';
import { HostClient } from '../adapters/host/client/host-client.js';
import { HostControl } from '../adapters/host/socket/host-control.js';
import { HostPaths } from '../adapters/host/socket/host-paths.js';
import { launchHost, type Program } from '../adapters/host/socket/launch-host.js';
import {
  SocketDialer,
  type SocketDialerDependencies,
} from '../adapters/host/socket/socket-dialer.js';
import { claudeHomeOf, homeOf } from '../adapters/local/config/home.js';
import { storeAddress } from '../adapters/local/config/store-setting.js';
import { KernelLock } from '../adapters/local/store/kernel-lock.js';
import type { Environment } from '../ports/configuration.js';
import type { Adapters } from './adapters.js';
import { configured } from './configured.js';
import { localAdapters } from './local-adapters.js';

export type { HostControl, RunningHost } from '../adapters/host/socket/host-control.js';

const PATH_VARIABLES = ['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'];

interface HostAccess {
  readonly environment: Environment;
  readonly version: string;
  readonly self: Program;
}

/** The runtime of the shared host. The host is found or started at once, to be ready sooner. */
export async function hostRuntime(local: Adapters, access: HostAccess): Promise<HostClient> {
  const adapters = await configured(local, access.environment);
  const dialer = new SocketDialer(dialling(adapters, access));
  const client = new HostClient({ ...adapters, dialer, version: access.version, portable });

  // The first request tries again, and reports what is wrong.
  client.connect().catch(() => undefined);

  return client;
}

export async function hostControl(access: HostAccess): Promise<HostControl> {
  const { environment } = access;
  const dependencies = dialling(await configured(localAdapters(environment), environment), access);

  return new HostControl({ ...dependencies, dialer: new SocketDialer(dependencies) });
}

function dialling(adapters: Adapters, { environment, self }: HostAccess): SocketDialerDependencies {
  const home = homeOf(environment);

  return {
    ...adapters,
    paths: new HostPaths(home),
    locks: KernelLock,
    launch: async () =>
      launchHost(
        self,
        home,
        portable(environment),
        (await storeAddress(environment)) !== undefined,
      ),
  };
}

/** The host runs in another folder, so the paths that it reads from variables are made absolute. */
export function portable(environment: Environment): Environment {
  const variables = { ...environment };

  if (variables.BERTH_HOME) variables.BERTH_HOME = homeOf(environment);
  if (variables.CLAUDE_CONFIG_DIR) variables.CLAUDE_CONFIG_DIR = claudeHomeOf(environment);

  for (const name of PATH_VARIABLES) {
    const path = variables[name];

    if (path) variables[name] = resolve(path);
  }

  return variables;
}
