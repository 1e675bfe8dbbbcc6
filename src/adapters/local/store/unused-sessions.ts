import { stat } from 'node:fs/promises';
import { join } from 'node:path';
import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import { cursorAt } from '../../../domain/runtime/listing.js';
import type { RecordPage } from '../../../ports/session-store.js';
import type { FileSessionStore } from './file-session-store.js';
import { writePrivateFile } from './private-files.js';

const DAY_MS = 86_400_000;
const KEPT_DAYS = 30;
const PAGE_SIZE = 200;

/** All that opening a session and choosing its options can store. */
const SETTING_UP = new Set<SessionEvent['type']>([
  'session_created',
  'settings_changed',
  'custom_prompt_changed',
  'workspace_moved',
  'context_note',
  'inbox_held',
]);

/** A record that cannot be read may be the user's. */
async function holdsNothing(pages: AsyncIterable<RecordPage>): Promise<boolean> {
  for await (const { events, damagedRecords } of pages) {
    if (damagedRecords > 0 || events.some(({ type }) => !SETTING_UP.has(type))) return false;
  }

  return true;
}

/** Removes the old sessions to which nobody ever said anything. It looks at most once a day. */
export async function removeUnusedSessions(store: FileSessionStore, now: number): Promise<void> {
  const marker = join(store.home, 'locks', 'unused.checked');
  const checkedAt = (await stat(marker).catch(() => undefined))?.mtimeMs ?? 0;
  if (Math.abs(now - checkedAt) < DAY_MS) return;

  const oldest = now - KEPT_DAYS * DAY_MS;
  let cursor: string | undefined = cursorAt({ updatedAt: oldest, sessionId: '-' });

  while (cursor !== undefined) {
    const page = await store.list({ cursor }, PAGE_SIZE);

    for (const { sessionId, title } of page.sessions) {
      if (title !== undefined) continue;

      // One that is open, or has a newer format, stays.
      await store
        .deleteIf(
          sessionId,
          async (updatedAt) => updatedAt < oldest && holdsNothing(store.pages(sessionId)),
        )
        .catch(() => undefined);
    }

    cursor = page.nextCursor;
  }

  await writePrivateFile(marker, '', false);
}
