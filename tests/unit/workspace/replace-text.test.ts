import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { occurrences } from '../../../src/domain/workspace/find-text.js';
import { replaceText } from '../../../src/domain/workspace/replace-text.js';

test('finds just what a search at every offset finds', () => {
  const unit = fc.constantFrom('a', 'b', 'aaaa');
  const needles = fc.string({ unit, minLength: 1, maxLength: 6 });

  fc.assert(
    fc.property(fc.string({ unit, maxLength: 60, size: 'max' }), needles, (text, needle) => {
      const offsets = [...text].map((_, at) => at).filter((at) => text.startsWith(needle, at));

      expect([...occurrences(text, needle)]).toEqual(offsets);
    }),
    { seed: 4, numRuns: 300 },
  );
});

const replace = (text: string, oldText: string, newText: string, all = false) =>
  replaceText('a', text, { oldText, newText, all, maxLength: 1e8, mask: String }).text;

describe('what a model cannot type', () => {
  test.each([
    [
      'a no-break space',
      'Sum\u00a0: 10\u00a0€',
      'Sum : 10 €',
      'Sum : 12 €',
      'Sum\u00a0: 12\u00a0€',
    ],
    ['quotes', 'say “hi” now', 'say "hi"', 'say "bye"', 'say “bye” now'],
    ['quotes, as a pair', '“hi”', '"hi"', '"bye" or "hi"', '"bye" or “hi”'],
    ['a dash', '1–2 — a', '1-2 - a', '1-3 - b', '1–3 — b'],
    ['accents', 'é cafe\u0301 a', 'café a', 'café b', 'é cafe\u0301 b'],
    ['composed accents', 'café a', 'cafe\u0301 a', 'cafe\u0301 b', 'café b'],
    ['Korean in parts', '한 a'.normalize('NFD'), '한 a', '한 b', '한 b'.normalize('NFD')],
    ['a zero-width space', '\u200ba\u200bb c', 'ab c', 'ab d', '\u200ba\u200bb d'],
    ['a hard break', 'a  \r\nb\r\n', 'a\nb', 'a\nc\nb', 'a  \r\nc\r\nb\r\n'],
    ['a line that moves', 'it’s\nb\nc\n', "it's\nb\nc\n", "b\nc\nit's\n", 'b\nc\nit’s\n'],
    ['only what is not changed', '“a” it’s', "“a” it's", '"a" it\'s', '"a" it’s'],
    ['no blanks that were to go', 'a   \nb', 'a \nb', 'a\nb', 'a\nb'],
    ['a blank that becomes a gap', 'a\n', 'a ', 'a b', 'a b\n'],
  ])('is forgiven, and the file keeps %s', (_name, before, oldText, newText, after) => {
    expect(replace(before, oldText, newText)).toBe(after);
  });
});

describe('indentation that differs uniformly', () => {
  test.each([
    [
      'spaces for tabs',
      'f {\n\tif a {\n\t\tb\n\t}\n}\n',
      '    if a {\n        b\n    }\n',
      '    if a {\n        if c {\n            b\n        }\n    }\n',
      'f {\n\tif a {\n\t\tif c {\n\t\t\tb\n\t\t}\n\t}\n}\n',
    ],
    ['tabs for spaces', 'f:\n    a\n', '\ta', '\tif b:\n\t\ta', 'f:\n    if b:\n        a\n'],
    ['2 for 4', 'f:\n    a\n', 'f:\n  a', 'f:\n  b:\n    a', 'f:\n    b:\n        a\n'],
    ['4 for 2', 'a:\n  b: 1\n', '    b: 1', '    b:\n        c: 1\nd:', 'a:\n  b:\n    c: 1\nd:\n'],
    ['a recipe', 'all:\n\tcc\n', 'all:\n  cc', 'all:\n  cc\nx:\n  ld', 'all:\n\tcc\nx:\n\tld\n'],
    ['none', 'f:\n  a:\n    b\n', 'a:\n  b', 'a:\n  b\n\nc', 'f:\n  a:\n    b\n\n  c\n'],
    ['too much', 'a:\r\n  b\r\n', '   a:\n     b', '   a:\n     c', 'a:\r\n  c\r\n'],
    [
      'a comment',
      '\t/*\n\t */\n',
      '    /*\n     */',
      '    /*\n     * a\n     */',
      '\t/*\n\t * a\n\t */\n',
    ],
    [
      'a bare first line',
      '\ta {\n\t\tb\n',
      'a {\n        b',
      'a {\n        b\n    }',
      '\ta {\n\t\tb\n\t}\n',
    ],
    [
      'a start within a line',
      '\tx = f(\n\t\ta)',
      'f(\n        a)',
      'g(\n        b)',
      '\tx = g(\n\t\tb)',
    ],
    ['with quotes', '\t“a”\n \n\tb\n', '  "a"\n\n  b', '  "a"\n\n  c', '\t“a”\n \n\tc\n'],
    ['a whole number', '\ta 10\n\ta 1\n', '  a 1', '  a 2', '\ta 10\n\ta 2\n'],
    ['an edit sent twice', '    a\n    b\n', '  a\n  b', '    a\n    b', '    a\n    b\n'],
  ])('is forgiven: %s', (_name, before, oldText, newText, after) => {
    expect(replace(before, oldText, newText)).toBe(after);
  });

  test.each([
    ['a new line', '    a\n', '  a', '  a\n  b', '    a\n    b\n'],
    ['a line before a closing one', '    a\n}', '  a\n}', '  a\n  b\n}', '    a\n    b\n}'],
    ['a shallower line', 'f:\n  g:\n    a\n', '  a', '  a\nb', 'f:\n  g:\n    a\n  b\n'],
    ['the line after one that goes', '    a\n    b\n', '  a\n', '', '    b\n'],
    ['a body', 'f:\n    a\n', 'a', 'if b:\n    a', 'f:\n    if b:\n        a\n'],
    ['a line within a block', '  a\n  c\n', 'a', 'a\nb', '  a\n  b\n  c\n'],
    ['a line that is right as it is', '  a\n  c\n', 'a', 'a\n  b', '  a\n  b\n  c\n'],
    ['a body that is right as it is', '  a\n', 'a', 'if b:\n    a', '  if b:\n    a\n'],
    ['a new function', 'f:\n  a\n', 'a', 'a\n\ng:\n  b', 'f:\n  a\n\ng:\n  b\n'],
  ])('does not misplace %s when the match is exact', (_name, before, oldText, newText, after) => {
    expect(replace(before, oldText, newText)).toBe(after);
  });

  test('never flattens a block that it would push past the margin', () => {
    const edit = (added: string) =>
      replace('def f():\n    work()\n', '        work()', `        work()\n${added}`);

    expect(() => edit('def g():\n    b')).toThrow('line 2, is:\n```\n    work()\n');
    expect(edit('f()')).toBe('def f():\n    work()\nf()\n');
  });

  test('is fitted to each place', () => {
    expect(replace('\ta\n\t\ta\n', '  a\n', '  a\n  b\n', true)).toBe('\ta\n\tb\n\t\ta\n\t\tb\n');
  });

  test.each([
    ['if a:\n    b\nc\n', 'if a:\n    b\n    c'],
    ['a()\n    b()\n', 'a()\nb()'],
    ['\ta()\n\t\tb()\n', 'a()\nb()'],
    ['x = value\n', '\tvalue'],
  ])('is not what %j and %j have', (before, oldText) => {
    expect(() => replace(before, oldText, 'x')).toThrow('not found');
  });
});

describe('an edit that misses', () => {
  const long = '  log("a rather long line that both of these functions happen to have");';
  const file = `function save(user) {\n${long}\n  write(user);\n}\n\nfunction load(id) {\n${long.replace('long', 'big')}\n  const row = find(id);\n  return row.value;\n}\n`;

  test('shows the passage most like the whole, and which line differs', () => {
    const oldText = `function load(id) {\n${long}\n  const row = find(id);\n  return row.value;`;

    expect(() => replace(file, oldText, 'x')).toThrow(
      /lines 6-9, is:\n```\nfunction load[^]*Line 2 of old_text/,
    );
  });

  test('shows the part of a long line or passage that matters', () => {
    const line = `${'var a=1;'.repeat(900)}function pay(){return 7}${'var b=2;'.repeat(900)}`;
    const rows = Array.from({ length: 400 }, (_, index) => `row number ${index};`).join('\n');

    expect(() => replace(line, 'function pay(){return 8}', 'x')).toThrow(/^[^]{0,400}return 7/);
    expect(() => replace(rows, rows.replace('300', 'x'), 'x')).toThrow('row number 300;');
  });

  test.each([
    ['left\u200eright', 'leftright', 'the file has an invisible character (U+200E)'],
    ['name\tvalue', 'name value', 'the file has tabs'],
    ['password', 'p\u0430ssword', 'old_text has \u0430 (U+0430)'],
  ])('names what cannot be seen in %j', (before, oldText, message) => {
    expect(() => replace(before, oldText, 'x')).toThrow(message);
  });

  test('says if the file lacks the last line break', () => {
    expect(() => replace('first\nlast', 'last\n', 'x')).toThrow('without the line break');
    expect(() => replace('first\nlast one\n', 'last on\n', 'x')).toThrow(
      /included\.( Line.*it\.)?$/,
    );
  });

  test('says if the new text is there already', () => {
    expect(() => replace(file, 'put(user);', 'write(user);')).toThrow('already there, at line 3');
  });

  test('shows each of several places with its block', () => {
    expect(() => replace('def a():\n  x\n  go()\ndef b():\n  go()\n', 'go()', 'x')).toThrow(
      '1-def a():\n2-  x\n3:  go()\n4-def b():\n--\n4-def b():\n5:  go()',
    );
  });
});

describe('whatever is forgiven', () => {
  const word = fc.constantFrom('a', 'b c', '“d”', 'e\u0301', 'f\u00a0g', 'h–i');
  const line = fc.record({ depth: fc.nat(3), word, pad: fc.constantFrom('', ' ') });

  const edits = fc.record({
    lines: fc.array(line, { minLength: 1, maxLength: 5 }),
    own: fc.constantFrom('\t', '  ', '    '),
    typed: fc.constantFrom('\t', '  ', '    '),
    shift: fc.nat(2),
    ending: fc.constantFrom('\n', '\r\n'),
  });

  const plain = (text: string) =>
    text.normalize().replace(/[“”]/g, '"').replace('\u00a0', ' ').replace('–', '-');

  const blocks = edits.map(({ lines, own, typed, shift, ending }) => ({
    block:
      lines.map((l) => own.repeat(l.depth + shift) + l.word + l.pad + ending).join('') +
      own.repeat(shift) +
      'old;',
    oldText: lines.map((l) => `${typed.repeat(l.depth)}${plain(l.word)}\n`).join('') + 'old;',
    around: ` \t“x”\u00a0e\u0301  ${ending}`,
    ending,
  }));

  test('nothing changes but what old_text and new_text differ in', () => {
    fc.assert(
      fc.property(blocks, ({ block, oldText, around, ending }) => {
        const before = `${around}${block} ${ending}${around}`;

        expect(replace(before, oldText, oldText.replace('old', 'new'))).toBe(
          before.replace('old', 'new'),
        );
      }),
      { seed: 15, numRuns: 500 },
    );
  });

  test('one of two places is never picked', () => {
    fc.assert(
      fc.property(blocks, ({ block, oldText, around, ending }) => {
        const before = block + ending + around + block;

        expect(() => replace(before, oldText, 'new')).toThrow('matches 2 times');
      }),
      { seed: 15, numRuns: 300 },
    );
  });
});
