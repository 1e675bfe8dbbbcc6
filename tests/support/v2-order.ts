// The rules of ACP v2 that no schema can state: what must come before what.
import type { Editor, Json } from './editor.js';

const FINAL = ['completed', 'failed', 'cancelled'];

/** What an editor knows of one session or subagent. */
class Known {
  state = 'idle';
  listed: Json[] = [];
  markers = 0;
  hasStateSinceMarker = false;
  isClosed = false;
  readonly statuses = new Map<string, string>();
  readonly terminals = new Map<string, 'running' | 'exited'>();
  readonly userMessages = new Set<string>();
}

/** Each breach in words. */
export function orderBreaches({ received, methods, sent }: Editor): string[] {
  const breaches: string[] = [];
  const sessions = new Map<string, Known>();
  const resumed = new Set(
    [...methods].flatMap(([id, method]) =>
      method === 'session/resume' ? sent.get(id).sessionId : [],
    ),
  );

  const must = (holds: unknown, rule: string, message: Json) => {
    if (!holds) breaches.push(`${rule}: ${JSON.stringify(message).slice(0, 300)}`);
  };

  const know = (sessionId: string) =>
    sessions.get(sessionId) ?? sessions.set(sessionId, new Known()).get(sessionId)!;

  function followState(known: Known, update: Json) {
    const listed = update.background ?? [];
    const terminalsOf = (work: Json[]) => work.flatMap((item) => item.terminalId ?? []);

    must(!update.stopReason || known.state !== 'idle', 'Only work that ran can end', update);
    must(update.background || known.listed.length === 0, 'Every state has the list', update);

    for (const { terminalId, sessionId } of listed) {
      must(
        known.terminals.has(terminalId) || sessions.has(sessionId),
        'Work is announced first',
        update,
      );
    }

    for (const id of terminalsOf(known.listed)) {
      const isGone = !terminalsOf(listed).includes(id);

      must(
        !isGone || known.terminals.get(id) === 'exited',
        'A terminal exits, then leaves',
        update,
      );
    }

    Object.assign(known, { state: update.state, listed, hasStateSinceMarker: true });
  }

  function followCall(known: Known, update: Json) {
    const before = known.statuses.get(update.toolCallId) ?? 'pending';
    const { status = before } = update;

    must(
      status === before || (!FINAL.includes(before) && status !== 'pending'),
      'A status moves on',
      update,
    );
    known.statuses.set(update.toolCallId, status);

    for (const { terminalId, sessionId, patch } of update.content ?? []) {
      must(!terminalId || known.terminals.has(terminalId), 'A terminal is announced first', update);
      must(!sessionId || sessions.has(sessionId), 'A subagent is announced first', update);
      must(
        !patch || /^diff --git "?(\/|\w:)/.test(patch.text),
        'A patch has absolute paths',
        update,
      );
    }
  }

  function follow({ sessionId, update }: Json) {
    const { sessionUpdate: kind, terminalId } = update;

    must(sessions.has(sessionId) || resumed.has(sessionId), 'A session is announced first', update);

    const known = know(sessionId);

    must(!known.isClosed || resumed.has(sessionId), 'A closed session is silent', update);

    if (kind === 'state_update') followState(known, update);
    if (kind === 'tool_call_update') followCall(known, update);
    if (kind === 'subagent_update') know(update.sessionId);
    if (kind === 'replay_complete')
      Object.assign(known, { markers: known.markers + 1, hasStateSinceMarker: false });
    if (kind === 'terminal_update')
      known.terminals.set(terminalId, update.exitStatus ? 'exited' : 'running');
    if (kind === 'terminal_output_chunk')
      must(
        known.terminals.get(terminalId) === 'running',
        'Only a running terminal has output',
        update,
      );
    if (kind.startsWith('user_message')) known.userMessages.add(update.messageId);
    if (update.anchor)
      must(known.userMessages.has(update.anchor.messageId), 'An anchor is known', update);
  }

  function answer({ id, result }: Json) {
    const method = methods.get(id);
    const { sessionId, replayFrom } = sent.get(id) ?? {};

    if (method === 'session/new' || method === 'session/fork') know(result.sessionId);

    if (method === 'session/resume') {
      const known = know(sessionId);

      must(known.markers === (replayFrom ? 1 : 0), 'A replay has one marker', result);
      must(known.hasStateSinceMarker, 'The state precedes the response', result);
      Object.assign(known, { markers: 0, hasStateSinceMarker: false });
    }

    if ((method === 'session/close' || method === 'session/delete') && sessions.has(sessionId)) {
      must(know(sessionId).state === 'idle', 'A session is idle before it closes', sessionId);
      know(sessionId).isClosed = true;
    }
  }

  for (const message of received) {
    if (message.method === 'session/update') follow(message.params);
    else if (message.result) answer(message);
  }

  return breaches;
}
