import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer, type Server } from 'node:net';
import { messageOf } from '../../../domain/base/failure.js';
import type { Link } from '../link.js';
import type { PeerDependencies } from '../peer.js';
import type { HostPlace } from './host-place.js';
import { SocketLink } from './socket-link.js';

const CHECK_MS = 2000;

/** Listens at a host's place. Only the holder of the host lock may. */
export class SocketListener {
  private server: Server | undefined;
  private unschedule: (() => void) | undefined;

  constructor(
    private readonly place: HostPlace,
    private readonly accept: (link: Link) => void,
    private readonly dependencies: PeerDependencies,
  ) {}

  async listen(): Promise<void> {
    const { limits } = this.dependencies;

    this.close();

    const address = this.place.claim();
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

    if (process.platform !== 'win32') this.watch(address);
  }

  /** Also removes the socket. Links that are open stay so. */
  close(): void {
    this.unschedule?.();
    this.server?.close();
    this.server = undefined;
  }

  /** Cleaners of temporary folders remove sockets, which would leave the host out of reach. */
  private watch(address: string): void {
    this.unschedule = this.dependencies.clock.schedule(CHECK_MS, () => {
      if (existsSync(address)) this.watch(address);
      else if (existsSync(this.place.hostLock)) {
        this.listen().catch((error: unknown) => this.log(error));
      }
    });
  }

  private log(error: unknown): void {
    this.dependencies.logger.log('error', 'The shared host cannot take connections', {
      cause: messageOf(error),
    });
  }
}
