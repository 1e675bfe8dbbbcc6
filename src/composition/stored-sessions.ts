import { homeOf } from '../adapters/local/config/home.js';
import { FileSessionStore } from '../adapters/local/store/file-session-store.js';
import type { Environment } from '../ports/configuration.js';

/** Where sessions are kept. It reads no configuration, so `berth sessions` survives a broken one. */
export function storedSessions(environment: Environment): FileSessionStore {
  return new FileSessionStore(homeOf(environment));
}

export async function tidySessions(environment: Environment): Promise<void> {
  const { removeUnusedSessions } = await import('../adapters/local/store/unused-sessions.js');

  await removeUnusedSessions(storedSessions(environment), Date.now());
}
