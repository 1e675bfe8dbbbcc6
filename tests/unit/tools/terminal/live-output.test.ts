import { expect, test } from '@jest/globals';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import type { OutputChunk } from '../../../../src/domain/base/events/cards.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { Redactor } from '../../../../src/domain/base/text/redactor.js';
import { LiveOutput } from '../../../../src/domain/tools/terminal/output.js';
import { Recording } from '../../../support/recording.js';

function setUp() {
  const clock = new FakeClock();
  const recorder = new Recording();
  const shown: OutputChunk[] = [];
  const live = new LiveOutput(
    { clock, recorder, redactor: new Redactor(), limits: DEFAULT_LIMITS },
    (chunk) => shown.push(chunk),
  );

  return { clock, recorder, shown, live };
}

test('the first output shows at once, and what follows is gathered', async () => {
  const { clock, shown, live } = setUp();

  for (const text of ['a', 'b', 'c']) live.add(text, false);
  expect(shown).toEqual([{ sequence: 0, text: 'a' }]);

  await clock.advance(100);
  expect(shown.slice(1)).toEqual([{ sequence: 1, text: 'bc' }]);
});

test('one large burst is shown whole', () => {
  const { shown, live } = setUp();

  live.add('x'.repeat(50_000), false);

  expect(shown).toEqual([{ sequence: 0, text: 'x'.repeat(50_000) }]);
});

test('a flood is cut to its latest part, with the gaps marked', async () => {
  const { clock, shown, live } = setUp();

  for (let step = 0; step < 200; step += 1) {
    live.add('x'.repeat(1_000_000), false);
    await clock.advance(10);
  }
  live.add('the end', false);
  live.close();

  expect(shown.length).toBeLessThanOrEqual(22);
  expect(shown.map(({ text }) => text).join('').length).toBeLessThanOrEqual(3 * 65_536);
  expect(shown.slice(0, 3).map(({ sequence }) => sequence)).toEqual([1, 3, 5]);
  expect(shown.at(-1)?.text).toMatch(/the end$/);
});

test('nothing more is shown while the editor has no room', async () => {
  const { clock, recorder, shown, live } = setUp();
  const room = new Deferred();
  recorder.room = () => room.promise;

  live.add('a', false);
  live.add('b', false);
  await clock.advance(5000);
  expect(shown).toHaveLength(1);

  room.resolve();
  await clock.settle();
  expect(shown).toHaveLength(2);
});

test('a reset voids what was waiting', async () => {
  const { clock, shown, live } = setUp();

  live.add('a', false);
  live.add('b', false);
  live.add('new', true);
  await clock.advance(100);

  expect(shown.at(-1)).toEqual({ sequence: 1, text: 'new', reset: true });
});

test('closing shows the rest, then nothing, and leaves no timer', () => {
  const { clock, shown, live } = setUp();

  live.add('a', false);
  live.add('b', false);
  live.close();
  live.add('late', false);

  expect(shown.map(({ text }) => text)).toEqual(['a', 'b']);
  expect(clock.pendingTimers).toBe(0);
});
