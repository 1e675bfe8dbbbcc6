// Tells the sessions that somebody used from those that an editor opened only to show a thread.
import type {
  SessionPage,
  SessionQuery,
  SessionStorePort,
  SessionSummary,
} from '../../ports/session-store.js';
import { titleFrom, UNTITLED } from '../agent/title.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { isFailure } from '../base/failure.js';
import { DEFAULT_LIMITS } from '../base/limits.js';

type Store = Pick<SessionStorePort, 'list' | 'pages'>;

/** All that opening a session and choosing its options can store. */
const SETTING_UP = new Set<SessionEvent['type']>([
  'session_created',
  'settings_changed',
  'custom_prompt_changed',
  'workspace_moved',
  'context_note',
  'inbox_held',
]);

const UNREADABLE = '(unreadable)';

/** A store looks at every session's date for each page, so pages are large. */
const LARGEST_PAGE = 100_000;

function nameOf(event: SessionEvent): string {
  if (event.type === 'title_changed') return event.title;
  if (event.type === 'command_entered') return titleFrom(event.parts, DEFAULT_LIMITS);

  return event.type === 'input_queued' ? titleFrom(event.entry.parts, DEFAULT_LIMITS) : UNTITLED;
}

/**
 * Names the first thing that was done in a session, and reads no further. Undefined only if it is
 * certain that nothing was: a record that cannot be read may be the user's.
 */
export async function firstUseOf(store: Store, sessionId: string): Promise<string | undefined> {
  let isEmpty = true;

  for await (const { events, damagedRecords } of store.pages(sessionId, { omitsState: true })) {
    const use = events.find(({ type }) => !SETTING_UP.has(type));

    if (use) return nameOf(use);
    if (damagedRecords > 0) return UNREADABLE;
    if (events.length > 0) isEmpty = false;
  }

  return isEmpty ? UNREADABLE : undefined;
}

/** One without a title may have had only commands, or a crash or damage may have cost it that. */
async function ifUsed(store: Store, session: SessionSummary): Promise<SessionSummary[]> {
  if (session.title !== undefined) return [session];

  const title = await firstUseOf(store, session.sessionId).catch((error: unknown) =>
    isFailure(error, 'unknown_session') ? undefined : UNREADABLE,
  );

  return title === undefined ? [] : [{ ...session, title }];
}

/** A page without the sessions that nobody used. */
export async function usedSessions(
  store: Store,
  query: SessionQuery,
  pageSize: number,
): Promise<SessionPage> {
  const sessions: SessionSummary[] = [];
  let { cursor } = query;

  do {
    const wanted = Math.min(pageSize - sessions.length, LARGEST_PAGE);
    const page = await store.list({ ...query, cursor }, wanted);

    for (const session of page.sessions) sessions.push(...(await ifUsed(store, session)));
    cursor = page.nextCursor;
  } while (cursor !== undefined && sessions.length < pageSize);

  return cursor === undefined ? { sessions } : { sessions, nextCursor: cursor };
}
