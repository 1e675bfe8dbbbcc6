import { expect, test } from '@jest/globals';
import type { SessionEvent } from '../../../src/domain/base/events/session-event.js';
import { OpenInputs } from '../../../src/domain/view/open-inputs.js';

const id = 'input_earlier';
const queued: SessionEvent = { type: 'input_queued', entry: { id, source: 'user', parts: [] } };
const taken: SessionEvent = { type: 'input_taken', entryIds: [id] };
const entered: SessionEvent = { type: 'command_entered', inputId: id, parts: [] };
const ended: SessionEvent = { type: 'turn_ended', turnId: 't', outcome: { stopReason: 'refusal' } };

test.each<[string, SessionEvent[], string, string[]?]>([
  ['never arrived', [ended], 'not_admitted'],
  ['waits for its turn', [queued], 'open'],
  ['waits behind a turn that has ended', [queued, ended], 'open'],
  ['is held by a stop', [queued, { type: 'inbox_held' }], 'session_ended'],
  ['was discarded', [queued, { type: 'input_discarded', entryIds: [id] }], 'cancelled'],
  ['was answered by a turn', [queued, taken, ended], 'refusal'],
  ['is a command that died', [entered], 'interrupted'],
  ['is a command that runs', [entered, ended], 'open', [id]],
])('a prompt of an earlier connection that %s', async (_, history, expected, running = []) => {
  const inputs = new OpenInputs('input_now_');
  const input = inputs.adopt(id);

  for (const event of history) {
    inputs.follow(event);
    for (const { outcome } of inputs.adoptedEndedBy(event)) inputs.finish(input, outcome);
  }

  inputs.endAdoption(false, running);

  const outcome = inputs.has(id) ? { stopReason: 'open' } : await input.answer.promise;

  expect('failure' in outcome ? outcome.failure.code : outcome.stopReason).toBe(expected);
  expect(inputs.isOwn(id)).toBe(true);
});
