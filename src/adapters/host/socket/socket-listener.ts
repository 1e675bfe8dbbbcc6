import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { messageOf } from '../../../domain/base/failure.js';
import type { ChannelDependencies, Link } from '../rpc-channel.js';
import { exists, type HostPaths } from './host-paths.js';
import { SocketLink } from './socket-link.js';

const CHECK_MS = 2000;

/** Listens at a host's socket. Only the holder of the host lock may. */
export class SocketListener {
  private server: Server | undefined;
  private closeCount = 0;
  private unschedule: (() => void) | undefined;

  constructor(
    private readonly paths: HostPaths,
    private readonly accept: (link: Link) => void,
    private readonly dependencies: ChannelDependencies,
  ) {}

  async listen(): Promise<void> {
    const { limits } = this.dependencies;

    this.close();

    const { closeCount } = this;
    const address = await this.paths.claim();
    if (this.closeCount !== closeCount) return;

    const server = createServer((socket) =>
      this.accept(new SocketLink(socket, limits.hostFrameBytes)),
    );

    // The socket is private from its first moment; a later chmod would leave a gap.
    const mask = process.umask(0o177);

    try {
      this.server = server.listen(address);
    } finally {
      process.umask(mask);
    }

    await once(server, 'listening');
    server.on('error', (error) => this.log(error));

    if (process.platform !== 'win32') this.watch(server, address);
  }

  /** Also removes the socket. Links that are open stay so. */
  close(): void {
    this.closeCount += 1;
    this.unschedule?.();
    this.server?.close();
    this.server = undefined;
  }

  /** Cleaners of temporary folders remove sockets, which would leave the host out of reach. */
  private watch(server: Server, address: string): void {
    this.unschedule = this.dependencies.clock.schedule(CHECK_MS, () => {
      this.check(server, address).catch((error: unknown) => this.log(error));
    });
  }

  private async check(server: Server, address: string): Promise<void> {
    const [hasSocket, hasLock] = await Promise.all([exists(address), exists(this.paths.hostLock)]);
    if (this.server !== server) return;

    if (hasSocket) this.watch(server, address);
    else if (hasLock) await this.listen();
  }

  private log(error: unknown): void {
    this.dependencies.logger.log('error', 'The shared host cannot take connections', {
      cause: messageOf(error),
    });
  }
}
