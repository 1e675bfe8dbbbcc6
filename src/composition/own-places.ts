import { homeOf, variable } from '../adapters/local/config/home.js';
import { logFileOf } from '../adapters/local/file-logger.js';
import type { Environment } from '../ports/configuration.js';

export { enlargeThreadPool } from '../adapters/local/thread-pool.js';

export function logFile(environment: Environment): string {
  return logFileOf(homeOf(environment));
}

/** Berth's home as an absolute path, if the user has moved it. */
export function movedHome(environment: Environment): string | undefined {
  return variable(environment, 'BERTH_HOME') === undefined ? undefined : homeOf(environment);
}
