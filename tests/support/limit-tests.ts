// Tries a limit on both sides of its edge. Each is set to a value that no other limit has by
// default, so a test also fails if the code heeds the wrong limit, or a number of its own.
import { expect, test } from '@jest/globals';
import type { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import type { CLIENT_LIMITS } from '../../src/client/limits.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';

/** The client's limits cannot be set, so they are tried at their own values. */
type Name = keyof Limits | keyof typeof CLIENT_LIMITS;

/** What is seen just within the limit, and just beyond it. A pattern has to match the text. */
type Sides = [within: unknown, beyond: unknown];

function expectSides(seen: unknown[], sides: Sides) {
  expect(seen).toEqual(
    sides.map((side) => (side instanceof RegExp ? expect.stringMatching(side) : side)),
  );
}

/** Makes an attempt with as much as the limit allows, and another with one more. */
export function testAmount(
  name: Name,
  value: number,
  sides: Sides,
  attempt: (amount: number, limits: Limits) => unknown,
) {
  test(`${name} allows ${value}, and not one more`, async () => {
    const limits = { ...DEFAULT_LIMITS, [name]: value };

    expectSides([await attempt(value, limits), await attempt(value + 1, limits)], sides);
  });
}

interface Wait {
  clock: FakeClock;
  look: () => unknown;
}

/** Starts a wait, then looks a millisecond before its time is up, and again when it is. */
export function testTime(
  name: Name,
  seconds: number,
  sides: Sides,
  start: (limits: Limits) => Wait | Promise<Wait>,
) {
  test(`${name} lasts ${seconds} s, to the millisecond`, async () => {
    const { clock, look } = await start({ ...DEFAULT_LIMITS, [name]: seconds });

    await clock.advance(seconds * 1000 - 1);
    const before = await look();
    await clock.advance(1);

    expectSides([before, await look()], sides);
  });
}

export const letters = (count: number) => 'x'.repeat(count);

export const times = <T>(count: number, make: (index: number) => T) =>
  Array.from({ length: count }, (_, index) => make(index));

export const forever = () => new Promise<never>(() => {});

/** `done`, or the message with which the work failed. */
export const endOf = (work: Promise<unknown>) =>
  work.then(
    () => 'done',
    (error: Error) => error.message,
  );

/** The same without waiting for it: until then the look gives `waiting`. */
export function lookAt(work: Promise<unknown>) {
  let state = 'waiting';

  void endOf(work).then((end) => (state = end));

  return () => state;
}
