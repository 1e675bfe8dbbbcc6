import { setFlagsFromString } from 'node:v8';
import { serveEditor } from '../composition/editor-server.js';
import { messageOf } from '../domain/failure.js';

/** Sessions get this long to stop. Everything is already stored, so exiting sooner loses nothing. */
const SHUTDOWN_MS = 4000;

/** Serves one editor on stdin and stdout, and ends the process when it has gone. */
export async function serveStdio(version: string, isShared: boolean): Promise<never> {
  keepStdoutForTheProtocol();

  const host = isShared ? await import('../composition/host-access.js') : undefined;

  const server = serveEditor({
    input: process.stdin,
    output: process.stdout,
    environment: process.env,
    version,
    self: { command: process.execPath, args: process.argv.slice(1, 2) },
    runtimeFor: host?.hostRuntime,
  });

  speedUpRarelyRunCode();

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

/**
 * V8 gives a function inline caches only once it has run often, but most of a turn's code runs once
 * a prompt. This takes about a quarter off a prompt's overhead. It comes after Node's own modules
 * have loaded, because a changed flag voids their bytecode.
 */
function speedUpRarelyRunCode(): void {
  setFlagsFromString('--no-lazy-feedback-allocation');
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
