import type { Readable, Writable } from 'node:stream';
import { LineTransport } from '../adapters/acp/line-transport.js';
import type { AcpServer } from '../adapters/acp/link.js';
import { type ProtocolVersion, serveAcp } from '../adapters/acp/serve-acp.js';
import { FileAccount } from '../adapters/local/config/file-account.js';
import type { Environment } from '../ports/configuration.js';
import type { RuntimePort } from '../ports/runtime.js';
import type { Adapters } from './adapters.js';
import { attachmentFactory } from './attachment-container.js';
import { linkSourceOf } from './client-container.js';
import { localAdapters } from './local-adapters.js';
import { createRuntime } from './root-container.js';

export type { ProtocolVersion };

interface EditorServerOptions {
  readonly input: Readable;
  readonly output: Writable;
  readonly environment: Environment;
  readonly version: string;
  /** The highest version of ACP to agree to. */
  readonly protocol?: ProtocolVersion;
  /** How to start this program again. */
  readonly self: { readonly command: string; readonly args: readonly string[] };
  /** Where sessions live, if not in this process. */
  readonly runtimeFor?: (
    adapters: Adapters,
    options: EditorServerOptions,
  ) => Promise<RuntimePort & { dispose(): unknown }>;
}

/** Berth as an editor starts it: ACP on a pair of streams, over the real machine. */
export async function serveEditor(options: EditorServerOptions): Promise<AcpServer> {
  const { input, output, version, self } = options;
  const adapters = localAdapters(options.environment);
  const account = await FileAccount.open(adapters.configurations, options.environment);
  const runtime = (await options.runtimeFor?.(adapters, options)) ?? createRuntime(adapters);

  void adapters.mendFiles?.();

  const { clock, ids, logger, limits, redactor } = adapters;

  const server = serveAcp({
    clock,
    ids,
    logger,
    limits,
    redactor,
    connect: (rules) => new LineTransport({ input, output, ...rules }),
    protocol: options.protocol,
    version,
    runtime,
    account,
    environment: () => account.environment,
    createAttachment: attachmentFactory(adapters, linkSourceOf(adapters)),
    loginCommand: { command: self.command, args: [...self.args, 'login'] },
  });

  const closed = server.closed.finally(() => runtime.dispose());

  return { closed, close: () => server.close().then(() => closed) };
}
