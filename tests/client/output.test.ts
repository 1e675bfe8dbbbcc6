import { expect, test } from '@jest/globals';
import { jsonText } from '../../src/cli/output.js';

test.each([
  ["Scotland's flag", '\u{1f3f4}\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}'],
  ['control sequences', '\x1b[2J\x9b2J\u202e\\\u200d'],
])('JSON for a terminal has nothing hidden, and keeps its value: %s', (_name, text) => {
  const json = jsonText({ text });

  expect(json).not.toMatch(/[^\P{C}\n]/u);
  expect(JSON.parse(json)).toEqual({ text });
});
