import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { LineSplitter } from '../../../../src/domain/base/text/line-splitter.js';

function split(pieces: string[], maxBytes: number) {
  const seen: (string | { oversized: string })[] = [];
  const splitter = new LineSplitter(() => maxBytes, {
    onLine: (line) => seen.push(line),
    onOversized: (oversized) => seen.push({ oversized }),
  });

  for (const piece of pieces) splitter.push(piece);
  splitter.end();

  return seen;
}

test('lines come out the same wherever the text is cut, without those past the limit', () => {
  const line = fc.string({ unit: fc.constantFrom('a', 'é', '€', '😀'), maxLength: 12 });

  fc.assert(
    fc.property(fc.array(line), fc.integer({ min: 1, max: 40 }), (lines, size) => {
      const text = [...lines, 'last'].join('\n');
      const pieces = text.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [];

      expect(split(pieces, 16)).toEqual(
        [...lines, 'last'].map((each) =>
          Buffer.byteLength(each) > 16 ? { oversized: expect.any(String) } : each,
        ),
      );
    }),
    { seed: 1 },
  );
});

test('an oversized line is told once, by its start, also if it never ends', () => {
  expect(split(['start', 'x'.repeat(1000), 'y'.repeat(1000)], 500)).toEqual([
    { oversized: 'start'.padEnd(256, 'x') },
  ]);
});

test('a final newline starts no line', () => {
  expect(split(['one\n\ntwo\n'], 16)).toEqual(['one', '', 'two']);
});
