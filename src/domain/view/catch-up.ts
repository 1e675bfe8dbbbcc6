import type { SessionHandle } from '../../ports/runtime.js';
import { isActive } from '../agent/history.js';
import type { StoredEvent } from '../base/events/session-event.js';
import { isCancel } from '../base/failure.js';
import { CUT_SHORT } from './open-inputs.js';
import type { Presenter } from './projection/presenter.js';
import type { SessionClient } from './session-client.js';

/** Where a client stood in a session when it lost its connection. */
export interface Place {
  /** It has been shown everything up to this stored event. Absent if it has missed nothing. */
  readonly seq?: number;
  /** Its prompts that have had no answer. */
  readonly inputIds: readonly string[];
  /** It cancelled, and does not know whether that arrived. */
  readonly wantsStop: boolean;
}

interface Parts {
  readonly handle: SessionHandle;
  readonly session: SessionClient;
  readonly presenter: Presenter;
}

/** A log ends as cancelled what its process did not live to finish, but this client asked for no stop. */
function asCutShort(event: StoredEvent): StoredEvent {
  const isEnd = event.type === 'turn_ended' || event.type === 'input_settled';

  return isEnd && isCancel(event.outcome) ? { ...event, outcome: CUT_SHORT } : event;
}

/** The inputs that were under way at `seq` and did not die with a process, among others. */
async function survivingIds(handle: SessionHandle, seq: number): Promise<Set<string>> {
  const { runningCommandIds, watermark } = handle.opened;
  const ids = new Set(runningCommandIds);

  for await (const page of handle.transcript(seq, watermark)) {
    for (const event of page) if (event.type === 'input_settled') ids.add(event.inputId);
  }

  return ids;
}

/**
 * Shows a client what it has missed, as it would have come live. A message that was under way comes
 * from its start. Resolves to whether the work that the client wanted stopped still goes on.
 */
export async function catchUp(
  { handle, session, presenter }: Parts,
  place: Place,
): Promise<boolean> {
  const { opened } = handle;
  const { seq = opened.watermark, inputIds, wantsStop } = place;
  const hasMissedNothing = seq >= opened.watermark && inputIds.length === 0;
  const surviving = await survivingIds(handle, Math.min(seq, opened.watermark));
  const pages = handle.transcript(hasMissedNothing ? opened.recentAfter : 0, opened.watermark);
  let hasTurnEnded = false;

  // The client was shown what was rewound only after it had left.
  const skipped = opened.skipped.filter(({ upTo }) => upTo < seq);

  await presenter.beginCatchUp(opened);

  for await (const page of pages) {
    for (const stored of page) {
      const event = wantsStop ? stored : asCutShort(stored);
      const isMissed = event.seq > seq;

      // No record ends a command that died, so it would count as running for ever.
      const isOver = event.type === 'command_entered' && !surviving.has(event.inputId);

      if (!isMissed && !isOver && isActive(event, skipped)) presenter.passOver(event);
      hasTurnEnded ||= isMissed && event.type === 'turn_ended';
      await session.recall(event, isMissed);
    }
  }

  await presenter.endCatchUp(opened);
  session.endRecall();

  return wantsStop && !hasTurnEnded && session.isBusy;
}
