import type { Command } from 'commander';
import type { ServerFlags } from '../composition/network-server.js';
import { exit, stopOnSignals } from './exit.js';
import { added } from './flags.js';
import { print } from './output.js';

const HELP = `
Every connection needs the token: BERTH_TOKEN, or else one that is made and stored in
Berth's home. Whoever has it can do all that you can on this machine.

Examples:
  berth serve
  berth chat --connect ws://127.0.0.1:7420/acp
  berth serve --listen 0.0.0.0:7420 --tls-cert cert.pem --tls-key key.pem`;

/** Adds `serve`. Its code is loaded only when it is used. */
export function addServeCommand(program: Command, version: string): void {
  program
    .command('serve')
    .description('Serve ACP over WebSocket, for other devices')
    .option('--listen <host:port>', 'where to listen; port 0 takes a free one', '127.0.0.1:7420')
    .option('--tls-cert <file>', 'serve wss:// with this certificate chain (PEM)')
    .option('--tls-key <file>', "that certificate's key (PEM)")
    .option('--behind-proxy', 'a proxy provides TLS, so listen beyond loopback without it')
    .option('--allow-origin <origin>', 'let in the pages of this origin; repeatable', added)
    .addHelpText('after', HELP)
    .action((flags: ServerFlags) => serve(flags, version));
}

async function serve(flags: ServerFlags, version: string): Promise<void> {
  const { serveNetwork } = await import('../composition/network-server.js');
  const server = await serveNetwork(process.env, version, flags);

  stopOnSignals(server.stop, () => {
    print('Stopping once the running turns have ended. Another signal stops them now.');
    server.drain();
  });

  // A stray rejection in one session must not take the others down with it.
  process.on('unhandledRejection', server.report);
  print(`Serving ACP at ${server.url}\nThe token is in ${server.tokenSource}.`);

  await server.ended;
  await exit();
}
