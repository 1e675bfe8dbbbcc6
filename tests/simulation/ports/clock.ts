import type { ClockPort } from '../../../src/ports/clock.js';
import type { World } from '../world.js';

export function simulatedClock(
  { scheduler }: Pick<World, 'scheduler'>,
  onTimer?: (ms: number) => void,
): ClockPort {
  return {
    now: () => scheduler.now,
    today: () => '2030-01-01',
    yield: () => scheduler.gate('yield'),

    schedule: (ms, callback) =>
      scheduler.after(ms, `timer of ${ms} ms`, () => {
        onTimer?.(ms);
        callback();
      }),
  };
}
