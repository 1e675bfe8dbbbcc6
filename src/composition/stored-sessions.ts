import { homeOf } from '../adapters/local/config/home.js';
import { FileSessionStore } from '../adapters/local/store/file-session-store.js';
import type { Environment } from '../ports/configuration.js';

/** Where sessions are kept. It reads no configuration, so `berth sessions` survives a broken one. */
export function storedSessions(environment: Environment): FileSessionStore {
  return new FileSessionStore(homeOf(environment));
}
