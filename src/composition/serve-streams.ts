import { Readable, Writable } from 'node:stream';
import { LineTransport } from '../adapters/acp/line-transport.js';
import { serveAcp } from '../adapters/acp/serve-acp.js';
import type { ServeOptions } from '../adapters/library/api.js';
import { FileAccount } from '../adapters/local/config/file-account.js';
import { onAbort } from '../domain/base/async.js';
import { Failure } from '../domain/base/failure.js';
import type { AccountPort } from '../ports/account.js';
import type { Environment } from '../ports/configuration.js';
import type { RuntimePort } from '../ports/runtime.js';
import type { Adapters } from './adapters.js';
import { attachmentFactory } from './attachment-container.js';
import { linkSourceOf } from './client-container.js';
import { VERSION } from './version.js';

interface Served {
  readonly runtime: RuntimePort;
  readonly adapters: Adapters;
  readonly environment: Environment;
  /** Whether models and their keys are those of the user's own configuration. */
  readonly hasUsersModels: boolean;
}

/** The embedder supplies the models, so the editor's user has nothing to sign in to. */
const NO_ACCOUNT: AccountPort = {
  status: () => Promise.resolve({ state: 'not_required', providers: [] }),
  refresh: () => Promise.resolve(),
  logout: () => Promise.resolve(),
  useOffline: () =>
    Promise.reject(new Failure('invalid_input', 'The program that runs Berth chooses the model.')),
};

/** Serves one editor until the connection ends or one of the signals aborts. */
export async function serveStreams(
  { runtime, adapters, environment, hasUsersModels }: Served,
  { input, output, protocol }: ServeOptions,
  signals: readonly AbortSignal[],
): Promise<void> {
  const account = hasUsersModels
    ? await FileAccount.open(adapters.configurations, environment)
    : undefined;

  // Streams that have ended will not say so again.
  if ('destroyed' in input && (input.destroyed || input.readableEnded)) return;
  if ('destroyed' in output && (output.destroyed || output.writableEnded)) return;

  const { clock, ids, logger, limits, redactor } = adapters;

  const server = serveAcp({
    clock,
    ids,
    logger,
    limits,
    redactor,
    runtime,
    connect: (rules) =>
      new LineTransport({
        ...rules,
        input: 'getReader' in input ? Readable.fromWeb(input) : input,
        output: 'getWriter' in output ? Writable.fromWeb(output) : output,
      }),
    protocol,
    version: VERSION,
    account: account ?? NO_ACCOUNT,
    environment: () => account?.environment ?? environment,
    createAttachment: attachmentFactory(adapters, linkSourceOf(adapters)),
  });

  const listening = signals.map((signal) => onAbort(signal, () => void server.close()));

  await server.closed;
  for (const unlisten of listening) unlisten();
}
