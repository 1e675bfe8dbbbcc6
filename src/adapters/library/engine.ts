import type { Limits } from '../../domain/base/limits.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Environment } from '../../ports/configuration.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { RuntimePort } from '../../ports/runtime.js';
import type { SessionStorePort } from '../../ports/session-store.js';
import type { ServeOptions } from './api.js';

/** A runtime over one choice of ports. */
export interface Engine {
  readonly runtime: RuntimePort & {
    release(sessionId: string): Promise<void>;
    dispose(): Promise<void>;
  };
  readonly adapters: {
    readonly clock: ClockPort;
    readonly ids: IdPort;
    readonly logger: LoggerPort;
    readonly store: SessionStorePort;
    readonly limits: Limits;
    readonly tools?: readonly { readonly name: string }[];
  };
  readonly environment: Environment;

  /** Serves one editor until the connection ends or one of the signals aborts. */
  serve(options: ServeOptions, signals: readonly AbortSignal[]): Promise<void>;
}
