import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { backwards, describeChange, forwards } from '../../../src/domain/workspace/file-change.js';

const SECRET = 'sk-0123456789abcdef';
const OTHER_SECRET = 'sk-fedcba9876543210';
const redactor = new Redactor([SECRET, OTHER_SECRET]);

const lines = (length: number, make: (index: number) => string) =>
  Array.from({ length }, (_, index) => make(index)).join('');

const numbered = lines(3000, (index) => `line ${index} of the file, with some more words\n`);
const marked = (filler: (index: number) => string) =>
  lines(3000, (index) => (index % 500 ? filler(index) : 'OLD\n'));

test.each([
  ['both ends', `OLD\n${numbered}OLD\n`],
  ['lines that differ', marked((index) => `const value${index} = compute(${index * 7});\n`)],
  ['lines that are all alike', marked(() => 'the same line, over and over again\n')],
  ['one long line', marked((index) => `f(${index},"some text");`).replaceAll('\n', '')],
  ['a file with a secret', `OLD\n${numbered}${SECRET}${numbered}OLD\n`],
])('replacing a word in %s stores little more than the word', (_name, before) => {
  for (const word of ['NEW', '', 'several\nlonger lines\n', OTHER_SECRET]) {
    const after = before.replaceAll('OLD', word);
    const change = redactor.data(describeChange('/a', before, after, redactor)!);

    expect(JSON.stringify(change).length).toBeLessThan(3000);
    expect(backwards(change).apply(after) === before).toBe(true);
  }
});

test('any change goes both ways, and cuts neither a character nor a secret', () => {
  const piece = fc.constantFrom(
    'a',
    '\n',
    '😀',
    '😁',
    '\0',
    '😀'.repeat(70),
    numbered.slice(0, 300),
  );
  const pieces = fc.array(
    fc.tuple(piece, fc.option(fc.oneof(piece, fc.constant(SECRET)), { freq: 2 })),
    { maxLength: 40, size: 'max' },
  );

  fc.assert(
    fc.property(pieces, (pairs) => {
      const before = pairs.map(([old]) => old).join('');
      const after = pairs.map(([old, fresh]) => fresh ?? old).join('');
      const change = describeChange('/a', before, after, redactor)!;
      const stored = redactor.data(change);

      expect(forwards(change).apply(before)).toBe(after);
      expect(backwards(stored).apply(after)).toBe(before);
      expect(JSON.stringify(stored)).not.toMatch(/\\ud|sk-01|9abcdef/);
    }),
    { seed: 5, numRuns: 100 },
  );
});
