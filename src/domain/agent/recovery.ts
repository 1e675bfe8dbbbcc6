import type { AssistantBlock } from '../base/events/messages.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import { CANCELLED } from '../base/failure.js';
import { codeList } from '../base/text/format.js';
import type { Continuation } from './loose-ends.js';
import type { SessionState } from './session-state.js';

const UNKNOWN_OUTCOME =
  'This call was interrupted, and its outcome is unknown: it may have run fully, in part or not at all. Check before you repeat it.';

const NAMED_FILES = 40;

interface Recovery {
  /** What must be stored to end all that was left open. */
  readonly closing: readonly SessionEvent[];
  readonly continuation?: Continuation;
}

function interruptedMessage(deltas: readonly EventOf<'message_delta'>[]): AssistantBlock[] {
  const blocks: Extract<AssistantBlock, { text: string }>[] = [];
  const lengths = { text: 0, thought: 0 };

  for (const { channel, offset, text } of deltas) {
    // After a lost record, later text no longer continues what was shown.
    if (offset > lengths[channel]) continue;

    const fresh = text.slice(lengths[channel] - offset);
    const last = blocks.at(-1);

    lengths[channel] += fresh.length;
    if (last?.type === channel) last.text += fresh;
    else blocks.push({ type: channel, text: fresh });
  }

  return blocks;
}

function interruptedReversal({
  direction,
  rewind,
  pending = [],
  seq,
}: EventOf<'changes_reverted'>): SessionEvent[] {
  const files = codeList(pending, NAMED_FILES);
  const command = rewind ?? `/${direction}`;
  const fact = `${command} was interrupted, so it may have reached only some of these files.`;

  return [
    { type: 'changes_reverted', direction, changes: [] },
    { type: 'context_note', text: `The user's ${fact} Read them before editing them.\n${files}` },
    {
      type: 'aside',
      messageId: `${direction}_${seq}`,
      text: `${fact} Run ${command} again to finish it.\n\n${files}`,
    },
  ];
}

/** No checkpoint can tell these from what the user has done since. */
function unknownChanges(by: 'command' | 'hook', agentId?: string): SessionEvent {
  const uncovered = [{ reason: `whatever a ${by} changed before it was interrupted` }];

  return { type: 'command_changed_files', agentId, changes: [], uncovered };
}

interface RecoveryOptions {
  readonly mayContinue: boolean;
  /** The background commands that still run, as they may after a rewind. */
  readonly runningCommands?: readonly string[];
}

/** Works out how to end what was left open, as by a dead process. Nothing is ever run again. */
export function recover(state: SessionState, options: RecoveryOptions): Recovery {
  const open = state.looseEnds;
  const continuation = options.mayContinue ? open.continuation() : undefined;
  const closing: SessionEvent[] = [];

  const goingOn = (options.mayContinue ? open.waitingSubagents() : []).filter(
    ({ background, callId }) => background || continuation?.announcedCallIds.has(callId),
  );
  const waiting = [continuation, ...goingOn.map(({ pending }) => pending)];

  for (const [messageId, deltas] of open.messages) {
    closing.push({
      type: 'assistant_message',
      agentId: deltas[0]?.agentId,
      messageId,
      model: state.settings.model,
      blocks: interruptedMessage(deltas),
      interrupted: true,
    });
  }

  for (const [runId, { agentId }] of open.hooks) {
    closing.push(unknownChanges('hook', agentId), { type: 'hooks_ended', agentId, runId });
  }

  for (const [callId, called] of open.cards) {
    if (waiting.some((pending) => pending?.announcedCallIds.has(callId))) continue;

    const { agentId, card } = called;
    const content = [{ type: 'text', text: UNKNOWN_OUTCOME } as const];

    const waitedToBegin = open.questions.get(callId)?.resumable === true;

    if (card.command && !open.isUsersCommand(called) && !waitedToBegin) {
      closing.push(unknownChanges('command', agentId));
    }

    closing.push({
      type: 'tool_finished',
      agentId,
      callId,
      status: 'interrupted',
      content,
      display: [],
    });

    // The model did not make this call, so it never sees its result.
    if (open.isUsersCommand(called)) {
      closing.push({
        type: 'context_note',
        text: `The user ran this command themselves:\n${card.title}\n\n${UNKNOWN_OUTCOME}`,
      });
    }
  }

  for (const [agentId, { name, background }] of open.subagents) {
    if (goingOn.some((subagent) => subagent.agentId === agentId)) continue;

    closing.push({ type: 'subagent_ended', agentId, outcome: CANCELLED });

    if (background) {
      closing.push({
        type: 'context_note',
        text: `Subagent "${name}" was interrupted and will not report.`,
      });
    }
  }

  if (open.reversal) closing.push(...interruptedReversal(open.reversal));

  for (const turnId of open.turns.keys()) {
    if (turnId !== continuation?.turnId) {
      closing.push({ type: 'turn_ended', turnId, outcome: CANCELLED });
    }
  }

  closing.push(...state.awaitedCommands.lostNotes(options.runningCommands));

  // Opening history spends nothing.
  if (state.goal?.status === 'active') {
    closing.push({ type: 'goal_changed', goal: { ...state.goal, status: 'paused' } });
  }

  return { closing, continuation };
}
