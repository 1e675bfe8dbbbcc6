import { describe, expect, test } from '@jest/globals';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import {
  called,
  finished,
  message,
  presenting,
  requested,
  TURN_ENDED,
} from '../../../support/presenting.js';

const child = (...events: SessionEvent[]) => events.map((event) => ({ ...event, agentId: 'a1' }));

const mail = (from: string, text: string): SessionEvent => ({
  type: 'input_queued',
  entry: { id: `in_${text}`, source: 'agent', from, parts: [{ type: 'text', text }] },
});

const started = (background: boolean): SessionEvent[] => [
  called('c1', { name: 'delegate' }),
  ...child(
    {
      type: 'subagent_started',
      name: 'scout',
      task: 'Look around',
      callId: 'c1',
      background,
    },
    mail('parent', 'Look around'),
  ),
];

const WORK = child(
  called('k1', { title: 'Read a.ts' }),
  finished('text', { callId: 'k1' }),
  message('Found it'),
);
const ENDED = child({ type: 'subagent_ended', outcome: { stopReason: 'end_turn' } });

describe('where the editor has subagents', () => {
  test('a child is announced, given its task, and works on a transcript of its own', async () => {
    const { show, sink, presenter, card } = presenting({ subagents: true });
    await show(...started(false), ...WORK, ...child(requested('k2')), ...ENDED);

    expect(sink.updates.slice(1, 4)).toMatchObject([
      { type: 'subagent', childId: 'a1', title: 'scout', state: 'running' },
      { type: 'agent_message', agentId: 'a1', text: 'Look around' },
      { type: 'card_opened', agentId: 'a1', callId: 'k1' },
    ]);
    expect(sink.ofType('chunk')).toMatchObject([{ agentId: 'a1', text: 'Found it' }]);
    expect(sink.ofType('subagent').map(({ state }) => state)).toEqual([
      'running',
      'waiting_for_user',
      { stopReason: 'end_turn' },
    ]);
    expect([card().content, card('k2').status]).toEqual([
      [{ type: 'subagent', agentId: 'a1' }],
      'interrupted',
    ]);
    expect(presenter.placeOf('a1', 'k2')).toEqual({ sessionId: 'a1', callId: 'k2' });
  });

  test("messages travel on their recipient's transcript, and name their sender", async () => {
    const { show, sink } = presenting({ subagents: true });
    await show(...started(true), mail('scout', 'Halfway'), ...child(mail('parent', 'Hurry')));

    expect(sink.ofType('agent_message').slice(1)).toMatchObject([
      { agentId: undefined, senderId: 'a1', text: 'Halfway' },
      { agentId: 'a1', senderId: undefined, text: 'Hurry' },
    ]);
  });

  test('one whose start the editor missed is announced before anything mentions it', async () => {
    const { show, sink } = presenting({ subagents: true });
    await show(...WORK);

    expect(sink.updates[0]).toMatchObject({ type: 'subagent', childId: 'a1' });
  });

  test('one that outlives the replay is shown to its real end', async () => {
    const { replay, show, sink } = presenting({ subagents: true });
    await replay(started(true));
    await show(...WORK, ...ENDED);

    expect(sink.ofType('subagent').at(-1)?.state).toEqual({ stopReason: 'end_turn' });
  });

  test('a replay announces it again, and ends it if a crash did', async () => {
    const { replay, sink, card } = presenting({ subagents: true });
    await replay([...started(false), ...WORK]);

    expect(sink.ofType('subagent').map(({ state }) => state)).toEqual([
      'running',
      { stopReason: 'cancelled' },
    ]);
    expect(JSON.stringify(card().content)).not.toContain('a1');
  });
});

describe('elsewhere', () => {
  test("its activity is a log on the call's card", async () => {
    const { show, sink, card } = presenting();
    await show(...started(false), ...WORK);

    expect(card().text).toContain('✓ Read a.ts\n› Found it');
    expect(sink.updates.map(({ type }) => type)).toEqual(['card_opened', 'card_changed']);
  });

  test('in the background it has a card that outlives the call and the turn', async () => {
    const { show, card } = presenting();
    await show(
      ...started(true),
      finished('Started'),
      ...child(requested('k2')),
      TURN_ENDED,
      ...WORK,
    );
    expect(card('c1_a1')).toMatchObject({
      status: 'in_progress',
      header: { title: 'scout: Look around' },
    });
    expect(card('k2').status).toBe('pending');

    await show(...ENDED);
    expect(card('c1_a1')).toMatchObject({
      status: 'completed',
      text: expect.stringContaining('Found it'),
    });
  });

  test('a stop ends that card, and what it did meanwhile is shown with the next turn', async () => {
    const { show, card, sink } = presenting();
    await show(...started(true), finished('Started'), { type: 'inbox_held' });
    const shown = sink.updates.length;

    await show(...WORK, ...ENDED);
    expect([card('c1_a1').text, sink.updates.length]).toEqual([
      expect.stringContaining('Paused'),
      shown,
    ]);

    await show({ type: 'turn_started', turnId: 'next' });
    expect(card('c1_a1+')).toMatchObject({
      status: 'completed',
      text: expect.stringContaining('Found it'),
    });
  });

  test('one that finished after a stop is still shown as finished after a load', async () => {
    const { replay, show, card } = presenting();

    await replay([...started(true), finished('Started'), { type: 'inbox_held' }, ...ENDED]);
    await show({ type: 'turn_started', turnId: 'next' });

    expect(card('c1_a1+').status).toBe('completed');
  });

  test('one that goes on after a resume has the name and the card that a replay gives it', async () => {
    const { replay, show, card } = presenting();

    await replay([...started(true), finished('Started'), { type: 'inbox_held' }], { silent: true });
    await show({ type: 'turn_started', turnId: 'next' }, ...WORK, ...ENDED);

    expect(card('c1_a1+')).toMatchObject({
      status: 'completed',
      header: { title: 'scout: Look around' },
    });
  });

  test.each([1, 3])(
    'resumed after %i events, one that is awaited has its call as its card',
    async (seen) => {
      const { replay, show, sink, card } = presenting();

      await replay(started(false).slice(0, seen), { silent: true });
      await show(...started(false).slice(seen), ...WORK, ...ENDED, finished('Found it'));

      expect(sink.ofType('card_opened').map(({ callId }) => callId)).toEqual(['c1']);
      expect(card()).toMatchObject({ status: 'completed', header: { name: 'delegate' } });
    },
  );

  test('after a resume, one that a stop has paused shows nothing until the next turn', async () => {
    const { replay, show, sink } = presenting();

    await replay([...started(true), finished('Started'), { type: 'inbox_held' }], { silent: true });
    await show(...WORK);

    expect(sink.updates).toEqual([]);
  });

  test('a resume counts the card that a question opened after a stop', async () => {
    const held = { type: 'inbox_held' } as const;
    const history = [...started(true), finished('Started'), held, ...child(requested('k2')), held];

    for (const silent of [false, true]) {
      const { replay, show, card } = presenting();

      await replay(history, { silent });
      await show({ type: 'turn_started', turnId: 'next' }, ...WORK, ...ENDED);

      expect(card('c1_a1++').status).toBe('completed');
    }
  });

  test('one that outlives the replay is not shown as stopped, and keeps its card', async () => {
    const { replay, show, card } = presenting();

    await replay([...started(true), finished('Started')]);
    expect(card('c1_a1').status).toBe('in_progress');

    await show(...WORK, ...ENDED);
    expect(card('c1_a1').status).toBe('completed');
  });

  test('a message to one that ended before the editor joined makes no card', async () => {
    const { show, sink } = presenting();
    await show(...child(mail('parent', 'Again')));

    expect(sink.updates).toEqual([]);
  });

  test("a call that needs the user gets a card in the parent's session, which ends", async () => {
    const { show, card, presenter } = presenting();
    await show(
      ...started(false),
      ...child(called('k1'), requested('k1'), finished('ran', { callId: 'k1' })),
    );

    expect(card('k1')).toMatchObject({ agentId: undefined, status: 'completed' });
    expect(presenter.placeOf('a1', 'k1')).toEqual({ sessionId: 'session_1', callId: 'k1' });
  });
});
