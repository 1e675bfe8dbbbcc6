import { readFileSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { compileSchema } from '../../scripts/compile-schema.js';
import { isSessionEvent } from '../../src/domain/base/events/is-session-event.js';
import { SessionEvent } from '../../src/domain/base/events/session-event.js';

const ODD_VALUES = [
  undefined,
  null,
  true,
  0,
  1.5,
  Infinity,
  '',
  'text',
  [],
  [1],
  ['a'],
  {},
  { a: {} },
];

const records = readFileSync('tests/samples/session-format-1.jsonl', 'utf8')
  .trim()
  .split('\n')
  .slice(1)
  .map((line) => JSON.parse(line));

function compiled(schema: z.ZodType): (value: unknown) => boolean {
  return new Function(compileSchema(schema, 'check').replace('export const check =', 'return'))();
}

/** The value with one part, at any depth, dropped or swapped for another. */
function* damaged(value: unknown): Generator<unknown> {
  yield* ODD_VALUES;
  if (typeof value !== 'object' || value === null) return;

  for (const [key, member] of Object.entries(value)) {
    for (const other of damaged(member)) {
      if (Array.isArray(value)) yield value.with(Number(key), other ?? null);
      else if (other !== undefined) yield { ...value, [key]: other };
      else yield Object.fromEntries(Object.entries(value).filter(([name]) => name !== key));
    }
  }
}

test('the compiled check of events agrees with their schema, whichever part is damaged', () => {
  const check = compiled(SessionEvent);
  const types = SessionEvent.options.map((option) => option.shape.type.value);
  const candidates = records.flatMap((record) => [
    ...damaged(record),
    ...types.map((type) => ({ ...record, type })),
    { ...record, unknownMember: 1 },
  ]);

  expect(records.filter(check)).toEqual(records);
  expect(candidates.filter((value) => check(value) !== isSessionEvent(value))).toEqual([]);
  expect(candidates.filter((value) => !check(value)).length).toBeGreaterThan(1000);
});

test('it refuses what is nested too deeply to be written out again', () => {
  const nested = (depth: number) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));

  expect([900, 100_000].map(nested).map(compiled(z.json()))).toEqual([true, false]);
});

test.each([
  ['a length', z.string().min(1)],
  ['a pattern', z.string().regex(/a/)],
  ['an integer', z.int()],
  ['a strict object', z.strictObject({})],
  ['a refinement', z.object({ text: z.string().refine((text) => text !== '') })],
])('a schema with %s, which would go unchecked, fails the build', (_, schema) => {
  expect(() => compiled(schema)).toThrow('The schema compiler');
});
