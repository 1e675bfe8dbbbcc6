import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { cursorAt } from '../../../domain/runtime/listing.js';
import { firstUseOf } from '../../../domain/runtime/used-sessions.js';
import type { FileSessionStore } from './file-session-store.js';
import { writePrivateFile } from './private-files.js';

type Store = Pick<FileSessionStore, 'home' | 'list' | 'pages' | 'expire'>;

const DAY_MS = 86_400_000;
const KEPT_DAYS = 30;
const PAGE_SIZE = 200;

/** Removes the old sessions to which nobody ever said anything. It looks at most once a day. */
export async function removeUnusedSessions(store: Store, now: number): Promise<void> {
  const marker = join(store.home, 'locks', 'unused.checked');
  const checkedAt = Number(await readFile(marker, 'utf8').catch(() => '')) || 0;
  if (Math.abs(now - checkedAt) < DAY_MS) return;

  // Two looks must agree on the age, so a clock that has jumped ahead removes nothing early.
  await removeBefore(store, Math.min(now, checkedAt) - KEPT_DAYS * DAY_MS);
  await writePrivateFile(marker, String(now), false);
}

async function removeBefore(store: Store, time: number): Promise<void> {
  let cursor: string | undefined = cursorAt({ updatedAt: time, sessionId: '-' });

  while (cursor !== undefined) {
    const page = await store.list({ cursor }, PAGE_SIZE);

    for (const { sessionId, title } of page.sessions) {
      if (title !== undefined) continue;

      const isUnused = async (): Promise<boolean> =>
        (await firstUseOf(store, sessionId)) === undefined;

      // One that is open stays.
      await store.expire(sessionId, time, isUnused).catch(() => undefined);
    }

    cursor = page.nextCursor;
  }
}
