import { HostServer } from '../adapters/host/server/host-server.js';
import { HostPaths } from '../adapters/host/socket/host-paths.js';
import { SocketListener } from '../adapters/host/socket/socket-listener.js';
import { homeOf } from '../adapters/local/config/home.js';
import { KernelLock } from '../adapters/local/store/kernel-lock.js';
import { waitAtMost } from '../domain/base/async.js';
import { messageOf } from '../domain/base/failure.js';
import type { Environment } from '../ports/configuration.js';
import { configured } from './configured.js';
import { localAdapters } from './local-adapters.js';
import { createRuntime } from './root-container.js';

/** Sessions get this long to stop. Everything is already stored, so exiting sooner loses nothing. */
const SHUTDOWN_MS = 4000;

interface HostProcess {
  /** Resolves when the process may exit, which is what releases the host lock. */
  readonly ended: Promise<void>;

  readonly stop: () => void;
  readonly report: (error: unknown) => void;
}

/** Makes this process the shared host of its home. Undefined if another is. */
export async function becomeHost(
  environment: Environment,
  version: string,
): Promise<HostProcess | undefined> {
  const paths = new HostPaths(homeOf(environment));

  await paths.prepare();
  if (!(await KernelLock.tryAcquire(paths.hostLock))) return undefined;

  const adapters = await configured(localAdapters(environment), environment);
  const runtime = createRuntime(adapters, 'finish');
  const server = new HostServer({ ...adapters, runtime, version, pid: process.pid });
  const listener = new SocketListener(paths, (link) => server.accept(link), adapters);

  try {
    await listener.listen();
  } catch (error) {
    server.close();
    throw error;
  }

  return {
    ended: server.closed.then(() => {
      listener.close();

      return waitAtMost(adapters.clock, SHUTDOWN_MS, runtime.dispose());
    }),
    stop: () => server.close(),
    report: (error) => adapters.logger.log('error', 'Stray error', { cause: messageOf(error) }),
  };
}
