import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import { MemoryUpdateSink } from '../../../support/memory-update-sink.js';
import { delta, message, presenting, requested, TURN_ENDED } from '../../../support/presenting.js';

describe("the agent's text", () => {
  test('a repeat adds nothing, and a longer text adds its suffix', async () => {
    const { show, sink } = presenting();
    await show(delta(0, 'ab'), delta(2, 'c'), delta(0, 'abc'), delta(1, 'bcd'), message('abcde'));
    await show(message('abcde'), delta(0, 'ab'), message('abcdef'));

    expect(sink.text()).toBe('abcdef');
  });

  test('a delta beyond what was sent waits for one that fills the gap', async () => {
    const { show, sink } = presenting();
    await show(delta(3, 'def'));
    expect(sink.updates).toEqual([]);

    await show(delta(0, 'abcdef'));
    expect(sink.text()).toBe('abcdef');
  });

  test.each<[string, SessionEvent[]]>([
    ['changes', [message('hallo')]],
    ['shortens', [message('hell')]],
    ['clears', [message('')]],
    ['is recovered with other', [delta(0, 'he'), delta(1, 'a')]],
    ['completes twice with other', [message('hello'), message('jello')]],
  ])('a message that %s text fails, and the next message still shows', async (_, events) => {
    const { show, sink } = presenting();

    await expect(show(delta(0, 'hello'), ...events)).rejects.toMatchObject({
      code: 'unsupported_stream_revision',
    });
    await show(message('replacement'), TURN_ENDED, message(' next', 'm2'));
    expect(sink.text()).toBe('hello next');
  });

  test('thinking shows apart from text, and may not be cleared either', async () => {
    const { show, sink } = presenting();
    await show({
      type: 'message_delta',
      messageId: 'm1',
      channel: 'thought',
      offset: 0,
      text: 'Hm',
    });

    expect([sink.text('thought'), sink.text()]).toEqual(['Hm', '']);
    await expect(show(message('Yes'))).rejects.toMatchObject({
      code: 'unsupported_stream_revision',
    });
  });

  test('however it is cut and repeated, it arrives once, in small chunks of whole code points', () =>
    fc.assert(
      fc.asyncProperty(
        fc.string({ unit: 'binary' }),
        fc.array(fc.tuple(fc.nat(20), fc.nat(20))),
        async (text, spans) => {
          const { show, sink } = presenting({}, { updateTextCharacters: 5 });
          await show(
            ...spans.map(([at, length]) => delta(at, text.slice(at, at + length))),
            message(text),
          );

          expect(sink.text()).toBe(text);
          expect(
            sink.ofType('chunk').every(({ text }) => text.isWellFormed() && text.length <= 5),
          ).toBe(true);
        },
      ),
      { seed: 1 },
    ));
});

describe('a sink that takes every update', () => {
  const rich = () => presenting({}, {}, new MemoryUpdateSink());
  const started: SessionEvent = { type: 'turn_started', turnId: 't1' };

  test.each<[SessionEvent[], string]>([
    [[message('hallo')], 'hallo'],
    [[message('')], ''],
    [[delta(1, 'a'), delta(2, 't')], 'hat'],
    [[message('hello'), message('jello')], 'jello'],
  ])('has changed text taken back and sent anew: %#', async (events, text) => {
    const { show, sink } = rich();
    await show(delta(0, 'hello'), ...events);

    expect(sink.updates.splice(0, 2)).toMatchObject([
      { type: 'chunk', text: 'hello' },
      { type: 'message_reset', role: 'agent', messageId: 'm1' },
    ]);
    expect(sink.text()).toBe(text);
  });

  test('is told when the agent runs, waits for the user and is idle, after its cards', async () => {
    const { show, sink } = rich();
    const answer = { type: 'cancelled' } as const;

    await show(started, requested(), { type: 'interaction_settled', interactionId: 'i1', answer });
    await show(TURN_ENDED);

    expect(sink.ofType('state').map(({ state }) => state)).toEqual([
      'running',
      'waiting_for_user',
      'running',
      { stopReason: 'end_turn' },
    ]);
    expect(sink.updates.at(-1)?.type).toBe('state');
  });

  test.each([
    [undefined, { stopReason: 'cancelled' }],
    ['t1', 'running'],
  ])(
    'gets only the last state of a history whose running turn is %s',
    async (runningTurnId, state) => {
      const { replay, sink } = rich();
      await replay([started, TURN_ENDED, started], { runningTurnId });

      expect(sink.updates).toEqual([{ type: 'state', state }]);
    },
  );
});

describe("the user's messages", () => {
  const queued = (id: string, source: 'user' | 'background' = 'user'): SessionEvent => ({
    type: 'input_queued',
    entry: { id, source, parts: [{ type: 'text', text: `${id};` }], expansion: 'hidden' },
  });

  test('show once, unless this editor sent them or they are internal', async () => {
    const { show, sink } = presenting();
    await show(queued('own'), queued('other'), queued('other'), queued('internal', 'background'));
    await show({ type: 'command_entered', inputId: 'i', parts: [{ type: 'text', text: '/help' }] });

    expect(sink.text('user')).toBe('other;/help');
  });

  test("keep their attachments, but not a link's content or an image too large to send", async () => {
    const { show, sink } = presenting({}, { updateQueueBytes: 2000 });
    const link = { type: 'link', uri: 'file:///a', name: 'a' } as const;

    await show({
      type: 'command_entered',
      inputId: 'i',
      parts: [
        { ...link, content: { type: 'text', text: 'for the model' } },
        { type: 'mention', uri: 'file:///b', text: 'x'.repeat(3000) },
        { type: 'image', mimeType: 'image/png', data: 'x'.repeat(3000) },
      ],
    });

    expect(sink.ofType('user_attachment').map(({ part }) => part)).toEqual([
      link,
      { type: 'link', uri: 'file:///b', name: 'file:///b' },
    ]);
    expect(sink.text('user')).toMatch(/image is too large/);
  });
});

describe('news of the session', () => {
  const news: SessionEvent[] = [
    { type: 'notice', notice: { severity: 'warning', title: 'Retrying', description: 'Busy' } },
    { type: 'compaction_started', compactionId: 'k' },
    {
      type: 'compaction_finished',
      compactionId: 'k',
      status: 'completed',
      tokensBefore: 900,
      tokensAfter: 80,
    },
    { type: 'plan_updated', entries: [] },
  ];

  test('takes the form that the editor has for it', async () => {
    const { show, sink } = presenting({ notices: true, compaction: true });
    await show(...news);

    expect(sink.updates).toMatchObject([
      { type: 'notice' },
      { type: 'compaction', status: 'in_progress' },
      { type: 'compaction', status: 'completed' },
      { type: 'plan' },
    ]);
  });

  test('is otherwise told in messages of its own', async () => {
    const { show, sink } = presenting();
    await show(...news);

    expect(sink.text()).toMatch(/Warning.*Retrying\s+Busy[^]*Compacted/);
    expect(new Set(sink.ofType('chunk').map(({ messageId }) => messageId)).size).toBe(3);
  });

  test("usage has the main agent's context and everyone's cost, each counted once", async () => {
    const { show, sink } = presenting();
    const usage = { type: 'usage_reported', model: 'a/b', costUsd: 1 } as const;
    const first = { ...usage, seq: 1, context: { used: 10, window: 100 } };

    await show(first, first, { ...usage, seq: 2, agentId: 'a', context: { used: 5, window: 50 } });

    expect(sink.ofType('usage')).toMatchObject([
      { used: 10, window: 100, costUsd: 1 },
      { used: 10, window: 100, costUsd: 2 },
    ]);
  });
});

test.each([
  ['own_1', false],
  ['other_1', true],
])(
  "a goal's failure is put into words only where no prompt reports it: %s",
  async (inputId, isSaid) => {
    const { show, sink } = presenting();
    const goal = { objective: 'Win', status: 'active', budgetTokens: 9, usedTokens: 0 } as const;
    const failure = { code: 'model_rejected', message: 'No way.', retryable: false };
    const failed: SessionEvent = {
      type: 'resume_changed',
      state: { phase: 'failed', attempt: 1, maxAttempts: 4, failure },
    };

    await show(
      { type: 'command_entered', inputId, parts: [] },
      { type: 'goal_changed', goal },
      failed,
    );
    expect([sink.text().includes('No way.'), sink.ofType('resume').length]).toEqual([isSaid, 1]);

    await show({ type: 'goal_changed', goal: { ...goal, status: 'paused' } }, failed);
    expect(sink.text()).toContain('No way.');
  },
);
