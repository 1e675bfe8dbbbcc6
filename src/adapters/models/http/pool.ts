import type { Environment } from '../../../ports/configuration.js';
import type { LoggerPort } from '../../../ports/logger.js';

/** Idle connections close before a router is likely to drop them unnoticed. */
export const POOL_OPTIONS = { keepAlive: true, noDelay: true, timeout: 60_000 };

export interface Network {
  readonly environment: Environment;
  readonly logger: LoggerPort;
}
