import { HostServer } from '../adapters/host/server/host-server.js';
import { HostPaths } from '../adapters/host/socket/host-paths.js';
import { SocketListener } from '../adapters/host/socket/socket-listener.js';
import { homeOf } from '../adapters/local/config/home.js';
import { KernelLock } from '../adapters/local/store/kernel-lock.js';
import { waitAtMost } from '../domain/base/async.js';
import { messageOf } from '../domain/base/failure.js';
import type { Runtime } from '../domain/runtime/runtime.js';
import type { Environment } from '../ports/configuration.js';
import type { Adapters } from './adapters.js';
import { configured } from './configured.js';
import { localAdapters } from './local-adapters.js';
import { createRuntime } from './root-container.js';

/** Sessions get this long to stop. Everything is already stored, so exiting sooner loses nothing. */
const SHUTDOWN_MS = 4000;

export interface Host {
  readonly runtime: Runtime;
  readonly server: HostServer;
  /** Resolves when the process may exit, which is what releases the host lock. */
  readonly ended: Promise<void>;
}

interface HostOptions {
  readonly version: string;
  readonly staysWhenIdle?: boolean;
}

interface HostProcess extends Pick<Host, 'ended'> {
  readonly stop: () => void;
  readonly report: (error: unknown) => void;
}

/** The paths of the home's host, if this process has just won the right to be that. */
export async function claimHost(environment: Environment): Promise<HostPaths | undefined> {
  const paths = new HostPaths(homeOf(environment));

  await paths.prepare();

  return (await KernelLock.tryAcquire(paths.hostLock)) && paths;
}

/** A runtime that clients share. Without `paths`, only those in this process can reach it. */
export async function startHost(
  adapters: Adapters,
  paths: HostPaths | undefined,
  options: HostOptions,
): Promise<Host> {
  const runtime = createRuntime(adapters, 'finish');
  const server = new HostServer({ ...adapters, ...options, runtime, pid: process.pid });
  const listener = paths && new SocketListener(paths, (link) => server.accept(link), adapters);

  try {
    await listener?.listen();
  } catch (error) {
    server.close();
    throw error;
  }

  const ended = server.closed.then(() => {
    listener?.close();

    return waitAtMost(adapters.clock, SHUTDOWN_MS, runtime.dispose());
  });

  return { runtime, server, ended };
}

/** Makes this process the shared host of its home. Undefined if another is. */
export async function becomeHost(
  environment: Environment,
  version: string,
): Promise<HostProcess | undefined> {
  const paths = await claimHost(environment);
  if (!paths) return undefined;

  const adapters = await configured(localAdapters(environment), environment);
  const { server, ended } = await startHost(adapters, paths, { version });

  return {
    ended,
    stop: () => server.close(),
    report: (error) => adapters.logger.log('error', 'Stray error', { cause: messageOf(error) }),
  };
}
