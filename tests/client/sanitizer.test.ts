import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { inColour, noColour, paintFor } from '../../src/client/view/layout.js';
import { jsonLine } from '../../src/client/view/plain-display.js';
import { reveal, sanitize, Sanitizer } from '../../src/client/view/sanitizer.js';

const CONTROL = /[^\P{Cc}\t\n]/u;

describe('agent text', () => {
  test.each([
    ['colours', 'a\u001b[1;31mb\u001b[0m', 'ab'],
    ['titles', 'a\u001b]0;title\u0007b', 'ab'],
    ['clipboard writes', 'a\u001b]52;c;eA==\u001b\\b', 'ab'],
    ['eight-bit sequences', 'a\u009b2Jb\u009dx\u009cc', 'abc'],
    ['returns, bells and reordering marks', 'a\r\n\u0007\b\u202eb\t', 'a\nb\t'],
    ['half a pair, for a mark that shows', 'a\ud83d b\ude00', 'a\ufffd b\ufffd'],
    ['only the line of an unfinished sequence', 'a\u001b]lost\nkept', 'a\nkept'],
  ])('loses %s', (_name, text, clean) => {
    expect(sanitize(text)).toBe(clean);
  });

  test('is cleaned alike wherever its chunks are cut', () => {
    const piece = fc.constantFrom(...'\u001b[]\\;1m\u0007\u009b\n\ra😀');

    fc.assert(
      fc.property(fc.array(piece, { maxLength: 30 }), (pieces) => {
        const text = pieces.join('');
        const sanitizer = new Sanitizer();
        const chunks = text.split('').map((unit) => sanitizer.push(unit));

        expect(chunks.join('')).toBe(sanitize(text));
        expect(chunks.filter((chunk) => CONTROL.test(chunk) || !chunk.isWellFormed())).toEqual([]);
      }),
      { seed: 1 },
    );
  });

  test('can be spelled out, so that nothing is hidden', () => {
    expect(reveal('ls\u001b]; rm x\u0007')).toBe('ls\\u001b]; rm x\\u0007');
  });

  test('is whole in JSON, with every control character escaped', () => {
    const content = { type: 'text', text: '\u001b\u009b\u007f' } as const;
    const line = jsonLine('s', { sessionUpdate: 'agent_message_chunk', content });

    expect(line).not.toMatch(CONTROL);
    expect(JSON.parse(line)).toMatchObject({ sessionId: 's', content });
  });
});

test('colour is for terminals, unless NO_COLOR is set', () => {
  expect(paintFor({ isTTY: true }, {})).toBe(inColour);
  expect(paintFor({ isTTY: true }, { NO_COLOR: '1' })).toBe(noColour);
  expect(paintFor({}, {})).toBe(noColour);
});

test('a JSON line keeps the rest of an update that has a part nested too deeply', () => {
  const rawInput = JSON.parse('['.repeat(50_000) + ']'.repeat(50_000));
  const update = { sessionUpdate: 'tool_call', toolCallId: 'a', title: 'Deep', rawInput } as const;

  expect(JSON.parse(jsonLine('s', update))).toEqual({
    ...update,
    rawInput: '(nested too deeply)',
    sessionId: 's',
  });
});
