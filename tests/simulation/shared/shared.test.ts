import { expect, test } from '@jest/globals';
import { simulateShared } from './simulate-shared.js';

const SEEDS = Number(process.env.SHARED_SEEDS ?? 15);

test(
  'editors on faulty links keep every invariant of the shared host',
  async () => {
    for (let seed = 1; seed <= SEEDS; seed += 1) {
      expect({ seed, broken: await simulateShared(seed) }).toEqual({ seed, broken: [] });
    }
  },
  60_000 + SEEDS * 1000,
);
