import { EXIT } from '../../client/options.js';
import { sanitize } from '../../client/view/sanitizer.js';
import type { Adapters } from '../../composition/adapters.js';
import { configured } from '../../composition/configured.js';
import { localAdapters } from '../../composition/local-adapters.js';
import { isFailure, messageOf } from '../../domain/base/failure.js';
import { jsonText } from '../json-text.js';
import { readSession } from './stored.js';

async function removeOne({ store, limits }: Adapters, sessionId: string): Promise<void> {
  // A mistyped id must not be reported as deleted, but an unreadable session may go.
  await readSession(store, sessionId).catch((error: unknown) => {
    if (isFailure(error, 'unknown_session')) throw error;
  });

  await store.delete(sessionId, limits.lockWaitSeconds * 1000);
}

/** Goes on through failures, and then exits 1. */
export async function remove(sessionIds: readonly string[], json: boolean): Promise<void> {
  const adapters = await configured(localAdapters(process.env), process.env);
  const deleted: string[] = [];

  for (const sessionId of new Set(sessionIds)) {
    try {
      await removeOne(adapters, sessionId);
      deleted.push(sessionId);
      if (!json) process.stdout.write(`Deleted ${sessionId}\n`);
    } catch (error) {
      process.stderr.write(`berth: ${sanitize(messageOf(error))}\n`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) process.stdout.write(`${jsonText({ deleted })}\n`);
}
