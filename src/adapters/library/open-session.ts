import { resolve } from 'node:path';
import { reasonOf } from '../../domain/base/async.js';
import { isAbsolute } from '../../domain/workspace/paths.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Environment } from '../../ports/configuration.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { OpenRequest, RuntimePort } from '../../ports/runtime.js';
import type { OpenOptions, ServeOptions } from './api.js';
import { DirectSession } from './direct-session.js';

/** A runtime over one choice of ports. */
export interface Engine {
  readonly runtime: RuntimePort & { dispose(): Promise<void> };
  readonly adapters: {
    readonly clock: ClockPort;
    readonly ids: IdPort;
    readonly logger: LoggerPort;
  };
  readonly environment: Environment;

  /** Serves one editor until the connection ends or one of the signals aborts. */
  serve(options: ServeOptions, signals: readonly AbortSignal[]): Promise<void>;
}

/** Windows would put a drive before the `/project` of files that are not its own. */
export function absolute(path: string): string {
  return isAbsolute(path) ? path : resolve(path);
}

function requestOf(options: OpenOptions): OpenRequest {
  const { sessionId, systemPrompt, additionalDirectories = [], mcpServers = [] } = options;

  return {
    target: sessionId === undefined ? { kind: 'new' } : { kind: 'existing', sessionId },
    cwd: absolute(options.cwd),
    additionalDirectories: additionalDirectories.map(absolute),
    mcpServers,
    customPrompt:
      typeof systemPrompt === 'string' ? { mode: 'append', text: systemPrompt } : systemPrompt,
  };
}

/** Opens a session with its first settings. If that fails, a new session leaves nothing behind. */
export async function openSession(engine: Engine, options: OpenOptions): Promise<DirectSession> {
  const { runtime, adapters } = engine;
  const { mode, model, signal = new AbortController().signal } = options;

  // As a variable, the model also serves where the user has configured none.
  const environment =
    model === undefined ? engine.environment : { ...engine.environment, BERTH_MODEL: model };
  const client = { id: adapters.ids.next('client'), environment, services: () => ({}) };

  const handle = await runtime.open(requestOf(options), client, signal).catch((error: unknown) => {
    throw signal.aborted ? reasonOf(signal) : error;
  });

  try {
    if (mode !== undefined) await handle.configure('mode', mode);
    if (model !== undefined) await handle.configure('model', model);
  } catch (error) {
    await (options.sessionId === undefined
      ? runtime.delete(handle.opened.sessionId)
      : handle.detach());
    throw error;
  }

  return new DirectSession(handle, options, adapters);
}
