import assert from 'node:assert/strict';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { Failure } from '../../src/domain/base/failure.js';
import { floodsOf, textsLike } from './mutations.js';

/** Linear work on the longest input takes well under this, and quadratic work far more. */
const FLOOD_CPU_SECONDS = 3;

export interface Target {
  name: string;
  /** Its part of the runs that were asked for: less than 1 if a run is costly. */
  share: number;
  /** Floods are timed, so they run only when asked for. */
  isFlood?: boolean;
  check(parameters: fc.Parameters<unknown>): Promise<fc.RunDetails<unknown>>;
}

export function target<Input>(
  name: string,
  share: number,
  inputs: fc.Arbitrary<Input>,
  run: (input: Input) => unknown,
): Target {
  const property = fc.asyncProperty(inputs, async (input) => void (await run(input)));

  return { name, share, check: (parameters) => fc.check<unknown>(property, parameters) };
}

/** Resolves to undefined if the work refuses its input with a typed failure. */
export async function unlessRefused<Result>(work: () => Result) {
  try {
    return await work();
  } catch (error) {
    if (error instanceof Failure && error.code !== 'internal') return undefined;

    throw error;
  }
}

/** A slip in the code can also hide in a message for the user or the model. */
export function assertNoSlip(shown: unknown) {
  const slip =
    /TypeError|RangeError|Cannot (?:read|convert)|is not (?:a function|iterable)|call stack/;
  const text = JSON.stringify(shown) ?? '';
  const at = text.search(slip);

  assert.ok(at < 0, text.slice(Math.max(0, at - 200), at + 100));
}

export async function inScratchFolder<Result>(work: (folder: string) => Result) {
  const folder = mkdtempSync(join(tmpdir(), 'berth-fuzz-'));

  try {
    return await work(folder);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

interface TextReader {
  name: string;
  samples: readonly string[];
  /** The longest text that can reach it, or 1 MiB. */
  longest?: number;
  share?: number;
  read(text: string): unknown;
}

/** Two targets for a reader of text: one with short inputs, and one with floods. */
export function textTargets({ name, samples, longest = 2 ** 20, share = 1, read }: TextReader) {
  const flood = target(`${name} flood`, 0.01, floodsOf(samples), async (recipe) => {
    const { before, repeated, after } = recipe;

    // It grows in steps, since work that is not linear might never finish the longest.
    for (let length = longest / 1024; length <= longest; length *= 4) {
      const start = process.cpuUsage();

      await unlessRefused(() => read(before + repeated.repeat(length / repeated.length) + after));

      const seconds = process.cpuUsage(start).user / 1e6;
      assert.ok(seconds < FLOOD_CPU_SECONDS, `${length} characters took ${seconds} s of CPU.`);
    }
  });

  return [
    target(name, share, textsLike(samples), (text) => unlessRefused(() => read(text))),
    { ...flood, isFlood: true },
  ];
}
