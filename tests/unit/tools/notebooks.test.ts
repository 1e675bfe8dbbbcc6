import { describe, expect, test } from '@jest/globals';
import { PROVIDER_KEY } from '../../support/call-tool.js';
import { codeCell, notebook, plot, printed } from '../../support/documents.js';
import { bufferFixture, memoryFixture } from '../../support/file-fixture.js';

const NAME = 'a.ipynb';
const project = (json: string) => memoryFixture({ [NAME]: json });

const FAILURE = {
  output_type: 'error',
  ename: 'KeyError',
  evalue: "'id'",
  traceback: ['\x1b[0;31mTraceback\x1b[0m', 'line 1'],
};

describe('reading a notebook', () => {
  test('shows cells, text outputs and errors, and no base64', async () => {
    const json = notebook(
      { cell_type: 'markdown', source: `![](data:image/png;base64,${'A'.repeat(500)})` },
      codeCell('a = 1\ndraw(a)', printed('10%\r100%\r\nok\n'), plot(9000), FAILURE),
    );

    expect(await project(json).read(NAME)).toBe(
      `[Cell 1: markdown]\n![](data:image/png;base64,[left out])\n[Cell 2: code]\na = 1\ndraw(a)\n[Output]\n100%\nok\n<Figure>\n[image/png left out]\n[Error]\nKeyError: 'id'\nTraceback\nline 1\n`,
    );
  });

  test('keeps both ends of a long output, and no half of a secret', async () => {
    const text = `${'x'.repeat(985)}${PROVIDER_KEY}\n${'row\n'.repeat(9000)}last`;
    const shown = await project(notebook(codeCell('f()', printed(text), FAILURE))).read(NAME);

    expect(shown).toMatch(/x\[redacted\] \[Output cut here.\]\n(row\n)+last\n\[Error\]\nKeyError/);
    expect(shown.length).toBeLessThan(2200);
  });

  test('shows what a line was last drawn as, after any number of returns', async () => {
    const returns = '\r'.repeat(200_000);
    const json = notebook(codeCell('f()', printed(`10%${returns}100%${returns}\nok\r`)));

    expect(await project(json).read(NAME)).toContain('[Output]\n100%\nok\n');
  });

  test('is paged by its lines', async () => {
    const fixture = project(notebook(codeCell('a'), codeCell('b')));

    expect(await fixture.read(NAME, { offset: 3, limit: 1 })).toBe(
      '[Cell 2: code]\n\n[Lines 3-3 of 4. Go on with read_file, offset=4.]',
    );
  });

  test('is not seeing its JSON, to which a refused write leads', async () => {
    const json = notebook(codeCell('a'));
    const fixture = project(json);

    await expect(fixture.rewrite(NAME, '{}')).rejects.toThrow('with encoding="raw" first');
    expect(await fixture.read(NAME, { encoding: 'raw', limit: 1 })).toMatch('=2, encoding="raw"');
    expect(await fixture.read(NAME, { encoding: 'raw' })).toBe(json);
    await fixture.write(NAME, notebook());

    expect(await fixture.read(NAME)).toBe('[The notebook has no cells.]');
  });

  test('that is broken gives its text and the cause, so that it can be mended', async () => {
    const fixture = project('{"cells": [}');

    expect(await fixture.read(NAME)).toMatch(
      /^{"cells": \[}\n\[This .* not valid JSON \([^"]*\)\.\]$/,
    );
    await fixture.edit(NAME, '[}', '[]}');
    expect(fixture.content(NAME)).toBe('{"cells": []}');
  });

  test("takes the editor's buffer, and edits that", async () => {
    const fixture = bufferFixture(
      { [NAME]: notebook() },
      { [NAME]: notebook(codeCell('unsaved')) },
    );

    expect(await fixture.read(NAME)).toBe('[Cell 1: code]\nunsaved\n');
    await fixture.edit(NAME, 'unsaved', 'a\nb');
    expect(fixture.written).toEqual([notebook(codeCell('a\nb'))]);
  });
});

describe('editing a notebook', () => {
  const SOURCE = 'def f():\n    print("a\\n")\n    return code';
  const around = (source: string, other = 'x = 1') =>
    notebook(codeCell(source, printed('return code 42\n')), codeCell(other));

  test.each([
    ['print("a\\n")\n    return', 'print("$&")\n    log()\n    return'],
    ['code', 'value'],
    ['def f():\n', ''],
    [SOURCE, ''],
  ])('replaces %j in the source, and nothing else', async (from, to) => {
    const fixture = project(around(SOURCE));

    await fixture.edit(NAME, from, to);
    expect(fixture.content(NAME)).toBe(around(SOURCE.replace(from, () => to)));
  });

  test.each([
    ['{"cells":[{"source":"a\\nb","n":1.0}]}', '{"cells":[{"source":"a\\nc\\nd","n":1.0}]}'],
    [
      '{"cells":[{"source":["\\u00e9\\n", "b"]}]}',
      '{"cells":[{"source":["\\u00e9\\n", "c\\n", "d"]}]}',
    ],
    ['{"cells":[{"source":[\r\n "b"\r\n]}]}', '{"cells":[{"source":[\r\n "c\\n",\r\n "d"\r\n]}]}'],
  ])('keeps the layout of %j', async (before, after) => {
    const fixture = project(before);

    await fixture.edit(NAME, 'b', 'c\nd');
    expect(fixture.content(NAME)).toBe(after);
  });

  test('picks no cell of two, but takes a heading or replace_all', async () => {
    const fixture = project(around('x = 1'));

    await expect(fixture.edit(NAME, 'x = 1', 'x = 2')).rejects.toThrow(/\b2\b[^]*\b6\b/);
    await fixture.edit(NAME, '[Cell 2: code]\nx = 1', '[Cell 2: code]\nx = 2');
    await fixture.edit(NAME, 'x', 'y', true);

    expect(fixture.content(NAME)).toBe(around('y = 1', 'y = 2'));
  });

  test.each([
    ['code 42', 'code 43', /not found.*holds a cell's output/],
    ['code\n[Output]\nreturn code 42', 'value', /holds a cell's output/],
    ['x = 1', 'x = 1\n[Cell 3: code]\ny', /To add, remove or move a cell.*"raw"/],
    ['"nbformat": 4', '"nbformat": 4,', /no longer be a valid notebook/],
  ])('refuses to make %j into %j', async (from, to, message) => {
    const fixture = project(around(SOURCE));

    await expect(fixture.edit(NAME, from, to)).rejects.toThrow(message);
    expect(fixture.content(NAME)).toBe(around(SOURCE));
  });

  test('explains a miss in the terms of the cells as they were shown', async () => {
    const [first, second] = [
      'table = pandas.read_csv(source, header=None)',
      'print(summary_of(rows, percentiles=[0.5]))',
    ];
    const fixture = project(notebook(codeCell(first), codeCell(second)));

    await expect(fixture.edit(NAME, `${first}\n${second}`, 'a')).rejects.toThrow(
      /None\)\n\[Cell 2: code\]\nprint.*\n```\nCopy from it exactly\.$/,
    );
    await expect(project(notebook()).edit(NAME, 'a = 1', 'b')).rejects.toThrow(/Read the file/);
  });

  test("keeps an icon font's private characters", async () => {
    const fixture = project(around('# \u{100000}\nicon = "\u{100185}"'));

    await fixture.edit(NAME, 'x = 1', 'x = 2');
    expect(fixture.content(NAME)).toBe(around('# \u{100000}\nicon = "\u{100185}"', 'x = 2'));
  });

  test('takes a piece of its JSON too', async () => {
    const fixture = project(around(SOURCE));

    await fixture.edit(NAME, '"language": "python"', '"language": "julia"');
    expect(fixture.content(NAME)).toBe(around(SOURCE).replace('python', 'julia'));
  });
});
