import { EXIT } from '../../client/options.js';
import { sanitize } from '../../client/view/sanitizer.js';
import { storedSessions } from '../../composition/stored-sessions.js';
import { isFailure, messageOf } from '../../domain/failure.js';
import { DEFAULT_LIMITS } from '../../domain/limits/index.js';
import type { SessionStorePort } from '../../ports/session-store.js';
import { jsonText } from '../json-text.js';
import { readSession } from './stored.js';

async function removeOne(store: SessionStorePort, sessionId: string): Promise<void> {
  // A mistyped id must not be reported as deleted, but an unreadable session may go.
  await readSession(store, sessionId).catch((error: unknown) => {
    if (isFailure(error, 'unknown_session')) throw error;
  });

  await store.delete(sessionId, DEFAULT_LIMITS.lockWaitSeconds * 1000);
}

/** Goes on through failures, and then exits 1. */
export async function remove(sessionIds: readonly string[], json: boolean): Promise<void> {
  const store = storedSessions(process.env);
  const deleted: string[] = [];

  for (const sessionId of new Set(sessionIds)) {
    try {
      await removeOne(store, sessionId);
      deleted.push(sessionId);
      if (!json) process.stdout.write(`Deleted ${sessionId}\n`);
    } catch (error) {
      process.stderr.write(`berth: ${sanitize(messageOf(error))}\n`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) process.stdout.write(`${jsonText({ deleted })}\n`);
}
