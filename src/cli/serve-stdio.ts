import { serveEditor } from '../composition/editor-server.js';
import type { Invocation } from '../composition/run-bundle.js';
import { messageOf } from '../domain/base/failure.js';
import { tuneV8 } from './tune-v8.js';

/** Sessions get this long to stop. Everything is already stored, so exiting sooner loses nothing. */
const SHUTDOWN_MS = 4000;

/** Serves one editor on stdin and stdout, and ends the process when it has gone. */
export async function serveStdio({ args, version, saveBytecode }: Invocation): Promise<never> {
  keepStdoutForTheProtocol();

  const host = args.includes('--shared')
    ? await import('../composition/host-access.js')
    : undefined;

  const server = await serveEditor({
    input: process.stdin,
    output: process.stdout,
    environment: process.env,
    version,
    self: { command: process.execPath, args: process.argv.slice(1, 2) },
    runtimeFor: host?.hostRuntime,
  });

  tuneV8(saveBytecode);

  const shutDown = (): void => {
    setTimeout(() => process.exit(), SHUTDOWN_MS);
    server.close().catch(report);
  };

  for (const signal of ['SIGTERM', 'SIGINT', 'SIGHUP']) process.on(signal, shutDown);
  process.stdin.once('close', shutDown);

  // A stray rejection in one session must not take the others down with it.
  process.on('unhandledRejection', report);

  await server.closed.catch(report);

  return process.exit();
}

function keepStdoutForTheProtocol(): void {
  const toStderr = (...values: unknown[]): void => globalThis.console.error(...values);

  for (const method of ['log', 'info', 'debug', 'dir', 'table']) {
    Reflect.set(console, method, toStderr);
  }
}

function report(error: unknown): void {
  process.stderr.write(`berth: ${messageOf(error)}\n`, () => undefined);
}
