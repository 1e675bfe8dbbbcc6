import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { OutputCapture } from '../../../../src/domain/tools/terminal/output.js';
import { plainText } from '../../../../src/domain/tools/terminal/plain-text.js';

function captured(chunks: readonly string[], budget: number) {
  const capture = new OutputCapture(budget);
  for (const chunk of chunks) capture.add(chunk, false);

  return capture.text();
}

test('output that just fits is kept whole', () => {
  expect(captured(['12345', '67890'], 10)).toBe('1234567890');
});

test('longer output keeps whole lines from both ends and states the cut', () => {
  const lines = Array.from({ length: 100 }, (_, index) => `line ${index + 100}\n`);

  expect(captured(lines, 36)).toBe('line 100\n[… 873 of 900 characters cut …]\nline 198\nline 199');
});

test('any chunking gives the same text, with no code point split', () => {
  const piece = fc.constantFrom('a', '\n', '😀', '\x1b[31m', '\r\n', 'word ');
  const chunk = fc.array(piece, { maxLength: 30 }).map((pieces) => pieces.join(''));

  fc.assert(
    fc.property(fc.array(chunk), fc.integer({ min: 3, max: 80 }), (chunks, budget) => {
      const text = captured(chunks, budget);

      expect(text).toBe(captured([chunks.join('')], budget));
      expect(text.isWellFormed()).toBe(true);
    }),
    { seed: 7, numRuns: 300 },
  );
});

test('a reset replaces the output and marks it as incomplete', () => {
  const capture = new OutputCapture(100);

  capture.add('old\n', false);
  capture.add('new\n', true);

  expect(capture.text()).toMatch(/^new\n\[.*may be incomplete/);
});

test.each([
  ['colours', '\x1b[1;31mred\x1b[0m\x1b(B', 'red'],
  ['links and titles', '\x1b]8;;http://a\x1b\\text\x1b]8;;\x1b\\\x1b]0;title\x07', 'text'],
  ['a title that never ends', '\x1b]0;title\nnext', '\nnext'],
  ['progress bars', '10%\r50%\r\x1b[K100%\ndone', '100%\ndone'],
  ['carriage returns before line feeds', 'a\r\nb\r\r\n', 'a\nb\n'],
  ['overstruck letters', 'N\bNA\bA', 'NA'],
  ['other controls, but not tabs', 'a\0\x07\tb', 'a\tb'],
])('plain text is free of %s', (_name, raw, expected) => {
  expect(plainText(raw)).toBe(expected);
});
