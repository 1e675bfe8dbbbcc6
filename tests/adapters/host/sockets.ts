import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach } from '@jest/globals';
import { HostClient } from '../../../src/adapters/host/client/host-client.js';
import { HostServer } from '../../../src/adapters/host/server/host-server.js';
import { HostPaths } from '../../../src/adapters/host/socket/host-paths.js';
import { SocketDialer } from '../../../src/adapters/host/socket/socket-dialer.js';
import { SocketListener } from '../../../src/adapters/host/socket/socket-listener.js';
import { KernelLock } from '../../../src/adapters/local/store/kernel-lock.js';
import type { Limits } from '../../../src/domain/base/limits.js';
import { createCore } from '../../support/core.js';

/** Makes hosts over the fakes that listen on real sockets, and ends them after each test. */
export function socketHosts() {
  const cleanups: (() => unknown)[] = [];

  afterEach(async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  });

  return async (limits: Partial<Limits> = {}, folder = 'home') => {
    const root = realpathSync(mkdtempSync(join(tmpdir(), 'berth-')));
    const core = createCore(limits, 'finish');
    const paths = new HostPaths(join(root, folder));
    const server = new HostServer({ ...core, version: '1.0.0', pid: 7 });
    const listener = new SocketListener(paths, (link) => server.accept(link), core);
    const launch = () => Promise.reject(new Error('The host is already running.'));
    const dialer = new SocketDialer({ ...core, paths, locks: KernelLock, launch });
    const client = new HostClient({ ...core, dialer, version: '1.0.0' });

    cleanups.push(
      () => rmSync(root, { recursive: true }),
      () => listener.close(),
      () => server.close(),
      () => client.dispose(),
    );

    await paths.prepare();
    await listener.listen();

    return { core, paths, listener, client };
  };
}
