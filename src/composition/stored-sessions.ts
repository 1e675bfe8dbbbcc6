import { homeOf } from '../adapters/local/config/home.js';
import { FileSessionStore } from '../adapters/local/store/file-session-store.js';
import type { Environment } from '../ports/configuration.js';
import type { SessionStorePort } from '../ports/session-store.js';

/** What `berth sessions` works with. It reads no configuration, so a broken one is no obstacle. */
export function storedSessions(environment: Environment): SessionStorePort {
  return new FileSessionStore(homeOf(environment));
}
