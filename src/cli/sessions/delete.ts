import { EXIT } from '../../client/options.js';
import type { Adapters } from '../../composition/adapters.js';
import { configured } from '../../composition/configured.js';
import { localAdapters } from '../../composition/local-adapters.js';
import { isFailure, messageOf } from '../../domain/base/failure.js';
import { requireSession } from '../../domain/runtime/ownership.js';
import { print, printJson, printToStderr } from '../output.js';
import { namingUnknown } from './text.js';

async function removeOne({ store, limits }: Adapters, sessionId: string): Promise<void> {
  // A mistyped id must not be reported as deleted, but an unreadable session may go.
  await namingUnknown(sessionId, requireSession(store, sessionId)).catch((error: unknown) => {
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
      if (!json) print(`Deleted ${sessionId}`);
    } catch (error) {
      printToStderr(`berth: ${messageOf(error)}`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) await printJson({ deleted });
}
