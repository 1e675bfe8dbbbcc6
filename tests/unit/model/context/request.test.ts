import assert from 'node:assert/strict';
import { test } from '@jest/globals';
import fc from 'fast-check';
import type { SessionEvent } from '../../../../src/domain/base/events/session-event.js';
import type { ModelInfo, ModelRequest } from '../../../../src/ports/model.js';
import { ModelSteps, PNG } from '../../../support/model-steps.js';

const RUNS = { seed: 7, numRuns: 300 };
const MODELS = ['scripted/model', 'scripted/other'];

const text = fc.constantFrom('', ' \n', 'words', 'half \ud83d', '\ude00 half', '😀');
const model = fc.constantFrom(...MODELS);
const callId = fc.constantFrom('call_1', 'call_2', 'call_3');
const part = fc.oneof(
  text.map((value) => ({ type: 'text' as const, text: value })),
  fc.constantFrom(
    PNG,
    { ...PNG, data: '' },
    { ...PNG, data: 'A'.repeat(200) },
    { ...PNG, mimeType: 'image/svg+xml' },
  ),
);
const block = fc.oneof(
  fc.record({ type: fc.constantFrom('text' as const, 'thought' as const), text }),
  fc.record({
    type: fc.constant('tool_call' as const),
    callId,
    providerId: fc.constantFrom(undefined, '', 'same', 'call_2', 'a.b:0', 'x'.repeat(450)),
    name: fc.constantFrom('read_file', '', 'functions.read file'),
    arguments: fc.constantFrom(
      '',
      '{}',
      '{"a":"hal',
      '[1]',
      'null',
      '{"a":"\\ud83d","b":"\\\\ud83d"}',
    ),
  }),
);

const appending = fc.oneof(
  fc.array(part, { maxLength: 3 }).map((parts): SessionEvent[] => [
    { type: 'input_queued', entry: { id: 'i', source: 'user', parts } },
    { type: 'input_taken', entryIds: ['i'] },
  ]),
  text.map((value): SessionEvent[] => [{ type: 'context_note', text: value }]),
);
const reply = fc
  .tuple(model, fc.array(block, { maxLength: 4 }), fc.boolean(), fc.boolean())
  .map(([author, blocks, isSigned, interrupted]): SessionEvent => ({
    type: 'assistant_message',
    messageId: 'm',
    model: author,
    interrupted,
    blocks: blocks
      .filter(({ type }) => !interrupted || type !== 'tool_call')
      .map((plain) => (isSigned ? { ...plain, opaque: author } : plain)),
  }));
const result = fc
  .tuple(callId, fc.array(part, { maxLength: 2 }))
  .map(([id, content]): SessionEvent => ({
    type: 'tool_finished',
    callId: id,
    status: 'completed',
    content,
    display: [],
  }));
const rewriting = fc.oneof(
  fc.constantFrom<SessionEvent>(
    { type: 'context_cleared' },
    { type: 'turn_started', turnId: 't' },
    { type: 'turn_ended', turnId: 't', outcome: { stopReason: 'refusal' } },
    { type: 'model_limit_learned', model: 'scripted/model', limit: 'stored_signatures' },
  ),
  fc.tuple(text, fc.nat(30)).map(([summary, keepFromSeq]): SessionEvent => ({
    type: 'compaction_finished',
    compactionId: 'c',
    status: 'completed',
    summary,
    keepFromSeq,
  })),
);

function assertWellFormed(value: unknown): void {
  if (typeof value === 'string') assert.ok(value.isWellFormed(), 'a lone surrogate');
  else Object.values(value ?? {}).forEach(assertWellFormed);
}

/** Everything that the strictest provider demands. */
function assertValid(request: ModelRequest, info: ModelInfo) {
  const ids = new Set<string>();
  const open: string[] = [];

  assertWellFormed(request);
  assert.equal(request.messages[0]?.role, 'user');
  assert.notEqual(request.messages.at(-1)?.role, 'assistant');

  for (const message of request.messages) {
    if (message.role === 'tool') assert.equal(message.callId, open.shift());
    else assert.equal(open.length, 0, 'a call without its result');

    if (message.role !== 'assistant') {
      assert.ok(message.content.length > 0);

      for (const piece of message.content) {
        if (piece.type === 'text') assert.match(piece.text, /\S/);
        else assert.ok(info.images && piece.data === PNG.data && piece.mimeType === PNG.mimeType);
      }
      continue;
    }

    assert.ok(message.blocks.some(({ type }) => type !== 'thought'));

    for (const piece of message.blocks) {
      assert.ok(piece.opaque === undefined || piece.opaque === request.model);

      if (piece.type !== 'tool_call') {
        assert.ok(/\S/.test(piece.text) || (piece.type === 'thought' && piece.opaque));
        continue;
      }

      assert.match(piece.id, /^[\w-]{1,40}$/);
      assert.match(piece.name, /^[\w-]{1,64}$/);
      assert.match(piece.arguments, /^\{/);
      assertWellFormed(JSON.parse(piece.arguments));
      assert.ok(!ids.has(piece.id), 'a repeated id');
      ids.add(piece.id);
      open.push(piece.id);
    }
  }

  assert.equal(open.length, 0, 'a call without its result');
}

test('any transcript, with any records lost and cut anywhere, is valid for any model', () => {
  const events = fc
    .array(fc.oneof(appending, fc.tuple(reply), fc.tuple(result), fc.tuple(rewriting)), {
      maxLength: 20,
      size: 'max',
    })
    .chain((groups) => fc.oneof(fc.constant(groups.flat()), fc.subarray(groups.flat())));

  fc.assert(
    fc.property(events, model, fc.boolean(), (transcript, reader, images) => {
      const steps = new ModelSteps([], { images, maxImageBytes: 100 });
      steps.settings = { mode: 'default', model: reader };

      for (const event of transcript) {
        assertValid(steps.store(event).request, steps.model.describe(reader));
      }
    }),
    RUNS,
  );
});

test('each request extends the one that was answered before it', () => {
  const step = fc.tuple(fc.array(appending, { maxLength: 2 }), reply, fc.array(result));

  fc.assert(
    fc.property(fc.array(step, { maxLength: 8 }), (turns) => {
      const steps = new ModelSteps().say('Begin.');
      let previous = steps.request.messages;

      for (const [before, answer, results] of turns) {
        const { messages } = steps.store(...before.flat()).request;

        // A closing "Continue." that got no answer gives way to whatever comes next.
        const isFiller = JSON.stringify(previous.at(-1)).includes('Continue.');
        const sent = isFiller ? previous.slice(0, -1) : previous;

        assert.deepEqual(messages.slice(0, sent.length), sent);
        previous = messages;
        steps.store(answer, ...results);
      }
    }),
    RUNS,
  );
});

test('a request is that of a fresh conversation, whichever were built before it', () => {
  const group = fc.oneof(
    { arbitrary: fc.oneof(appending, fc.tuple(reply), fc.tuple(result)), weight: 6 },
    { arbitrary: fc.tuple(rewriting), weight: 1 },
  );
  // Mostly one model, since a change of model starts the messages afresh.
  const reader = fc.constantFrom(undefined, MODELS[0], MODELS[0], MODELS[0], ...MODELS);

  fc.assert(
    fc.property(fc.array(fc.tuple(group, reader), { maxLength: 25, size: 'max' }), (moves) => {
      const steps = new ModelSteps();
      const events: SessionEvent[] = [];

      for (const [added, asked] of moves) {
        events.push(...added);
        steps.store(...added);
        if (!asked) continue;

        const fresh = new ModelSteps().store(...events);
        steps.settings = fresh.settings = { mode: 'default', model: asked };

        assert.deepEqual(steps.request, fresh.request);
      }
    }),
    RUNS,
  );
});
