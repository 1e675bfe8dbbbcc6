import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import stringWidth from 'fast-string-width';
import { inColour, noColour, type Paint } from '../../src/client/view/layout.js';
import { MarkdownStream, renderMarkdown } from '../../src/client/view/markdown.js';

const tagged: Paint = (style, text) => `<${style}>${text}</>`;
const render = (text: string, width = Infinity, paint = tagged) =>
  renderMarkdown(text, { width, paint });

test.each([
  ['# Title', '<bold>Title</>'],
  ['a **b** *c* `d *e*` ~~f~~', 'a <bold>b</> <italic>c</> <cyan>d *e*</> <strikethrough>f</>'],
  ['[site](http://a.test)', '<underline>site</> <dim>(http://a.test)</>'],
  [
    'snake_case_name, 2 * 3 * 4, __init__ and **open',
    'snake_case_name, 2 * 3 * 4, __init__ and **open',
  ],
  ['***a*** [**b**](c_(d))', '<italic><bold>a</></> <underline><bold>b</></> <dim>(c_(d))</>'],
  ['\\*a\\* `` `b` ``', '*a* <cyan>`b`</>'],
  ['  - item', '  • item'],
  ['> quote', '<dim>│ </>quote'],
])('renders %j', (text, row) => {
  expect(render(text)).toEqual([row]);
});

test.each([
  'Map<string, T> <b>a</b> &#27;[2J &amp;',
  '~5~ ms, ~/a and ~/b',
  'http://a.test/_b_ <http://a.test> me@a.test',
  'calls[0](a "b") and [c]()',
  `**a** ${'*b '.repeat(77)}c`,
])('shows %j as it is written', (text) => {
  expect(render(text)).toEqual([text]);
});

test('leaves a code block as it is, shorter fences included', () => {
  expect(render('````md\n# a\n\n```\n````\n# b', 80, noColour)).toEqual(['# a', '', '```', 'b']);
});

test('aligns a table, and wraps its cells to fit', () => {
  const rows = render('| A | B |\n|--|--|\n| 日本 | some longer words |', 18, noColour);

  expect(rows).toEqual(['A     B', '────  ────────────', '日本  some longer', '      words']);
});

test('fits any window, and comes out the same however it was streamed', () => {
  const piece = fc.constantFrom(
    'word ',
    '**',
    '`',
    '\n',
    '- ',
    '```',
    '|',
    '日本語',
    '# ',
    '> ',
    '\t',
  );

  fc.assert(
    fc.property(
      fc.array(piece, { maxLength: 60 }),
      fc.integer({ min: 16, max: 40 }),
      (pieces, width) => {
        const rows: string[] = [];
        const stream = new MarkdownStream({ width, paint: inColour }, (more) => rows.push(...more));

        for (const each of pieces) stream.push(each);
        stream.end();

        expect(rows).toEqual(render(pieces.join(''), width, inColour));
        expect(rows.filter((row) => stringWidth(row) > width)).toEqual([]);
      },
    ),
    { seed: 1 },
  );
});

test('keeps only a bounded part of an endless line to redraw', () => {
  const rows: string[] = [];
  const stream = new MarkdownStream({ width: 80, paint: noColour }, (more) => rows.push(...more));

  for (let count = 0; count < 20_000; count += 1) stream.push('word ');

  expect(stream.pending().length).toBeLessThan(50);
  expect([...rows, ...stream.pending()].join(' ').match(/word/g)).toHaveLength(20_000);
});
