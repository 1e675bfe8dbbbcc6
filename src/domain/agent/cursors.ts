// The places to which a session can go back, or at which it can be forked: before each prompt.
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import type { History } from './history.js';
import type { SessionState } from './session-state.js';
import { UNTITLED } from './title.js';

export type Prompt = EventOf<'input_queued'> & { readonly seq: number };

/** Whether it is the stored record of something that the user said to the model. */
export function isPrompt(event: SessionEvent): event is Prompt {
  return event.type === 'input_queued' && event.entry.source === 'user' && event.seq !== undefined;
}

/** The same in every load, and in a fork that has the prompt. */
export function cursorOf({ seq, entry }: Prompt): string {
  return `${seq}:${entry.id}`;
}

export async function promptAt(history: History, cursorId: string): Promise<Prompt> {
  const seq = Number(/^\d{1,15}(?=:)/.exec(cursorId)?.[0] ?? 0);

  for await (const record of history.active({ after: seq - 1, upTo: seq })) {
    if (isPrompt(record) && cursorOf(record) === cursorId) return record;
  }

  throw new Failure(
    'invalid_input',
    'That cursorId names no prompt of this session, or one that was rewound. Load the session for its cursors.',
  );
}

/**
 * The last record before the model got the prompt. That is later than its being sent if it had to
 * wait, so the reply that was still coming then stays whole.
 */
export async function pointBefore(history: History, { seq, entry }: Prompt): Promise<number> {
  let turnStart: number | undefined;
  let nextPrompt: number | undefined;

  for await (const record of history.active({ after: seq })) {
    if (record.agentId !== undefined) continue;

    if (record.type === 'turn_started') turnStart = record.seq;
    if (record.type === 'assistant_message') turnStart = undefined;
    if (isPrompt(record)) nextPrompt ??= record.seq;

    if ('entryIds' in record && record.entryIds.includes(entry.id)) {
      return record.type === 'input_taken' ? (turnStart ?? record.seq) - 1 : seq;
    }

    // A later prompt that was dropped could no longer be hidden from here on.
    if (record.type === 'input_discarded' && nextPrompt) return nextPrompt - 1;
  }

  return seq;
}

/**
 * Takes what waits in the inboxes, and was sent from this record on, out of the history. A title
 * that was made from it goes too.
 */
export function hideWaiting(
  { agents, titlePromptId }: SessionState,
  fromSeq: number,
): SessionEvent[] {
  return agents.flatMap(({ id: agentId, inbox }): SessionEvent[] => {
    const entryIds = inbox.queued.filter(({ seq }) => seq >= fromSeq).map(({ entry }) => entry.id);
    if (entryIds.length === 0) return [];

    const hiding = { type: 'input_discarded', agentId, entryIds, hidden: true } as const;

    return entryIds.some((id) => id === titlePromptId)
      ? [hiding, { type: 'title_changed', title: UNTITLED, isPlaceholder: true }]
      : [hiding];
  });
}
