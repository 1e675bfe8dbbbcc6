import { setTimeout as sleep } from 'node:timers/promises';
import type { ProtocolVersion } from '../composition/editor-server.js';
import { serveEditor } from '../composition/editor-server.js';
import type { BridgeFlags } from '../composition/network-bridge.js';
import type { Invocation } from '../composition/run-bundle.js';
import { messageOf } from '../domain/base/failure.js';
import { protocolNamed } from './editor-arguments.js';
import { exit, stopOnSignals } from './exit.js';

/** By then the code of a first turn has usually run. Editors may kill Berth before it can exit. */
const SAVE_BYTECODE_MS = 60_000;

/** Long after the start, whose disk it must not compete for. */
const TIDY_MS = 60_000;

/** Serves one editor on stdin and stdout, and ends the process when it has gone. */
export async function serveStdio(
  { args, version, saveBytecode }: Invocation,
  protocol: ProtocolVersion | undefined = protocolFromVariable(),
): Promise<never> {
  keepStdoutForTheProtocol();

  const host = args.includes('--shared')
    ? await import('../composition/host-access.js')
    : undefined;

  const server = await serveEditor({
    input: process.stdin,
    output: process.stdout,
    environment: process.env,
    version,
    protocol,
    self: { command: process.execPath, args: process.argv.slice(1, 2) },
    runtimeFor: host?.hostRuntime,
  });

  process.stdin.once(
    'close',
    stopOnSignals(() => void server.close().catch(report)),
  );

  // A stray rejection in one session must not take the others down with it.
  process.on('unhandledRejection', report);

  const closed = server.closed.catch(report);

  setTimeout(() => void tidy(), TIDY_MS).unref();

  if (saveBytecode) await Promise.race([closed, sleep(SAVE_BYTECODE_MS)]).then(saveBytecode);
  await closed;

  return exit();
}

/** The same for `--connect`. Rejects if the server cannot be reached at first. */
export async function bridgeStdio(flags: BridgeFlags): Promise<never> {
  const { bridgeToServer } = await import('../composition/network-bridge.js');

  const bridge = await bridgeToServer({
    ...flags,
    protocol: flags.protocol ?? protocolFromVariable(),
    input: process.stdin,
    output: process.stdout,
    environment: process.env,
  });

  stopOnSignals(() => void bridge.close().catch(() => undefined));
  await bridge.closed.finally(() => process.stdin.destroy());

  return exit();
}

function protocolFromVariable(): ProtocolVersion | undefined {
  const name = process.env.BERTH_PROTOCOL?.trim().toLowerCase();
  const protocol = protocolNamed(name);

  if (name && !protocol)
    report(`BERTH_PROTOCOL is ${JSON.stringify(name)}, so it is ignored. Use 1 or 2.`);

  return protocol;
}

/** What fails here costs nobody anything, and is tried again by the next process. */
function tidy(): Promise<void> {
  return import('../composition/stored-sessions.js')
    .then(({ tidySessions }) => tidySessions(process.env))
    .catch(() => undefined);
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
