import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { Redactor } from '../../../../src/domain/base/text/redactor.js';
import { CommandOutput } from '../../../../src/domain/tools/terminal/output.js';
import { keptOutputs } from '../../../support/call-tool.js';
import { times } from '../../../support/limit-tests.js';
import { MemoryOutputStore } from '../../../support/memory-output-store.js';

function outputOf(chunks: readonly string[], commandOutputCharacters = 12_000) {
  const limits = { ...DEFAULT_LIMITS, commandOutputCharacters };
  const outputs = keptOutputs(new MemoryOutputStore());
  const output = new CommandOutput({ outputs, limits, redactor: new Redactor() });
  for (const chunk of chunks) output.add(chunk, false);

  return output;
}

const captured = (chunks: readonly string[], budget?: number) => outputOf(chunks, budget).excerpt();

test('longer output keeps whole lines from both ends and states the cut', async () => {
  const lines = times(100, (index) => `line ${index + 100}\n`);

  expect(await captured(lines, 36)).toMatch(
    /^line 100\n\[… 873 of 900 characters cut …\]\nline 198\nline 199\n\[Cut: lines 2-98 of \//,
  );
});

test('any chunking gives the same text, with no code point split', async () => {
  const controls = ['\x1b[31m', '\r\n', '\r', '\b', '\x1b[2A', '\x1b[B', '\x1b[K', '\x1b]0;t\x07'];
  const piece = fc.constantFrom('a', '\n', '😀', 'word ', ...controls);
  const text = fc.array(piece, { maxLength: 80, size: 'max' }).map((pieces) => pieces.join(''));

  await fc.assert(
    fc.asyncProperty(text, fc.integer({ min: 3, max: 80 }), async (whole, budget) => {
      const result = await captured([...whole], budget);

      expect(result).toBe(await captured([whole], budget));
      expect(result.isWellFormed()).toBe(true);
    }),
    { seed: 7, numRuns: 200 },
  );
});

test('a reset replaces the output and marks it as incomplete', async () => {
  const output = outputOf(['old\n\x1b]0;']);

  output.add('new\n', true);

  expect(await output.excerpt()).toMatch(/^new\n\[.*may be incomplete/);
});

test.each([
  ['colours', '\x1b[1;31mred\x1b[0m\x1b(B\x1b[K', 'red'],
  ['links and titles', '\x1b]8;;http://a\x1b\\text\x1b]8;;\x1b\\\x1b]0;title\x07', 'text'],
  ['a title that never ends', '\x1b]0;title\nnext', '\nnext'],
  ['progress bars', '10%\r50%\r\x1b[K100%\ndone', '100%\ndone'],
  ['a bar that ends in a carriage return', '10%\r99%\r', '99%'],
  ['carriage returns before line feeds', 'a\r\nb\r\r\nc', 'a\nb\nc'],
  ['overstruck letters', 'N\bNA\bA', 'NA'],
  ['a counter that backs up', 'got  9%\b\b\b10%\b\b\b99% ok', 'got 99% ok'],
  ['a spinner', '\x1b[?25l| a\x1b[2K\x1b[1G/ b\x1b[1G\x1b[0Kdone\x1b[?25h', 'done'],
  ['layers redrawn in place', 'a 1\nb 1\n\x1b[2A\x1b[2K\ra 2\r\x1b[2Bend', 'a 2\nb 1\nend'],
  ['a block drawn anew', 'top\na\nb\nc\n\x1b[3F\x1b[Jd\n', 'top\nd'],
  ['lines erased one by one', 'top\na\nb\x1b[2K\x1b[1A\x1b[2K\x1b[Gc', 'top\nc'],
  ['a saved cursor', 'top\ngot \x1b71\nof 3\x1b82\nof 4', 'top\ngot 2\nof 4'],
  ['moves beyond the text', '\x1b[999Aa\x1b[999B\x1b[2Cb', 'a  b'],
  ['a cleared screen, but not of what it showed', 'error\x1b[2J\x1b[Hagain', 'error\nagain'],
  ['other controls, but not tabs', 'a\0\x07\tb', 'a\tb'],
])('the text is free of %s, however it is split', async (_name, raw, expected) => {
  expect([await captured([raw]), await captured([...raw])]).toEqual([expected, expected]);
});

test('bars are folded before anything is cut, also far into the output', async () => {
  const before = times(5000, (index) => `line ${index}\n`);
  const frames = times(3000, (index) => `\x1b[2A\x1b[2Ka ${index}\n\x1b[2Kb ${index}\n`);
  const chunks = ['a\nb\n', ...frames, 'WARNING\n', 'a\nb\n', ...frames];
  const folded = 'a 2999\nb 2999\nWARNING\na 2999\nb 2999';

  expect(await captured(chunks)).toBe(folded);
  expect(await captured([...before, ...chunks], 100_000)).toBe(before.join('') + folded);
});
