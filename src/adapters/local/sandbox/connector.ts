// A process in the sandbox's network, and outside all else of it. It hands sockets to Berth, and
// removes the session's folder once Berth has gone.
import { connect, createServer } from 'node:net';
import { removeTree } from './remove-tree.js';

export interface Dial {
  readonly id: number;
  readonly host: string;
  readonly port: number;
}

const [, , folder = ''] = process.argv;

// A command's own address, anywhere in 127.0.0.0/8, tells whose a connection is.
const server = createServer().listen(0, '0.0.0.0', () => {
  process.send?.('listening', server, () => server.close());
});

process.on('message', ({ id, host, port }: Dial) => {
  // Paused, or what a server says first would be read here.
  const socket = connect({ host, port }).pause();

  socket.once('connect', () => process.send?.(id, socket));
  socket.on('error', () => process.send?.(id));
});

process.on('error', () => undefined);
process.once('disconnect', () => void removeTree(folder).finally(() => process.exit()));
