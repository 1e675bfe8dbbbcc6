import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { memoryFixture } from '../../support/file-fixture.js';

const refuse = () => Promise.reject(new Failure('permission_denied', 'No.'));

describe('an edit', () => {
  test.each([
    ['keeps the mark and CRLF', '\ufeffa\r\nb\r\nc', 'a\nb', 'a\nB\nB2', '\ufeffa\r\nB\r\nB2\r\nc'],
    ['takes dollar signs literally', 'L X R', 'X', "$$ $& $' $1", "L $$ $& $' $1 R"],
    ['ends new lines as their line ends', 'a\nb\r\nc\n', 'b', 'b\nb2', 'a\nb\r\nb2\r\nc\n'],
    ['ends new last lines as the line before', 'a\r\nb', 'b', 'b\nc', 'a\r\nb\r\nc'],
    [
      'keeps mixed endings in the span',
      'a\nb\r\nc\nd',
      'a\nb\nc\nd',
      'a\nB\nB\nc\nd',
      'a\nB\r\nB\r\nc\nd',
    ],
    ['forgives CRLF from the model', 'a\nb\n', 'a\r\nb', 'x\r\ny', 'x\ny\n'],
    ['never splits a CRLF', 'a\r\nb\r\n', '\nb', '', 'a\r\n'],
    ['forgives trailing blanks', 'k  \na \t\nb  \n', 'a\nb', 'x', 'k  \nx  \n'],
    ['spares the blanks before its span', 'k  \na \nb', '\na\nb', '\nx', 'k  \nx'],
    ['forgives blanks that end old_text', 'ab\na\n', 'a ', 'x', 'ab\nx\n'],
    ['forgives typographic quotes', '“k” it’s “a”', 'it\'s "a"', 'x', '“k” x'],
    ['prefers the exact match', '“a” "a"', '"a"', 'x', '“a” x'],
  ])('%s', async (_name, before, oldText, newText, after) => {
    const fixture = memoryFixture({ a: before });

    await fixture.edit('a', oldText, newText);

    expect(fixture.content('a')).toBe(after);
  });

  test('replaces every match when told to', async () => {
    const fixture = memoryFixture({ a: 'X\r\nX\nX' });

    expect((await fixture.edit('a', 'X', '$&\nX', true)).content).toBe('Edited a in 3 places.');
    expect(fixture.content('a')).toBe('$&\r\nX\r\n$&\nX\n$&\nX');
  });

  test.each([
    ['x\ny\nx\n', 'x', /matches 2 times in a \(line 1, 3\).*replace_all/],
    ['aaa', 'aa', /matches 2 times/],
    ['k\nconst a = 1;\nz\n', 'const a=1;', /line 2, is:\n```\nconst a = 1;\n```/],
    ['k\n', 'other', /not found in a. Read the file again/],
    ['new', 'new', /are the same/],
    ['k\0', 'k', /binary/],
  ])('of %j for %j helps the model to retry', async (before, oldText, message) => {
    const fixture = memoryFixture({ a: before });

    await expect(fixture.edit('a', oldText, 'new')).rejects.toThrow(message);
    expect([fixture.content('a'), fixture.recorder.stored]).toEqual([before, []]);
  });

  test('says what it forgave', async () => {
    const fixture = memoryFixture({ a: '\tit’s\n' });

    expect((await fixture.edit('a', "it's", "it's so")).content).toMatch(/^Edited a\. .*quotes/);
    expect((await fixture.edit('a', '  it’s so', '  x')).content).toMatch(/file's indentation/);
    expect((await fixture.edit('a', 'x', 'y')).content).toBe('Edited a.');
  });

  test('that misses gives true line numbers below a secret of several lines', async () => {
    const fixture = memoryFixture({ a: 'top\nsecret\nwords\nconst a = 1;\n' });
    fixture.redactor.add(['top\nsecret\nwords']);

    await expect(fixture.edit('a', 'const a=1;', 'x')).rejects.toThrow('line 4,');
  });

  test('may not make a file too large', async () => {
    const fixture = memoryFixture({ a: 'x'.repeat(1000) });

    await expect(fixture.edit('a', 'x', 'y'.repeat(1e6), true)).rejects.toThrow(
      /larger than 16 MiB/,
    );
  });

  test('may not make a file binary, which would put it beyond undo', async () => {
    const fixture = memoryFixture({ a: 'x' });

    await expect(fixture.edit('a', 'x', '\0')).rejects.toThrow(/would make it a binary file/);
    expect(fixture.content('a')).toBe('x');
  });

  test('by each of two agents at once is kept', async () => {
    const fixture = memoryFixture({ a: 'x y' });

    await Promise.all([fixture.edit('a', 'x', 'X'), fixture.edit('a', 'y', 'Y')]);

    expect(fixture.content('a')).toBe('X Y');
  });
});

describe('a whole write', () => {
  test('keeps the mark and the line endings', async () => {
    const fixture = memoryFixture({ a: '\ufeffa\r\nb\r\nc' });

    await fixture.rewrite('a', '\ufeffa\nB\nB2\nc');

    expect(fixture.content('a')).toBe('\ufeffa\r\nB\r\nB2\r\nc');
  });

  test('of the same text changes and records nothing', async () => {
    const fixture = memoryFixture({ a: 'x\r\n' });

    expect((await fixture.write('a', 'x\n')).content).toMatch(/already has/);
    expect(fixture.recorder.stored).toEqual([]);
  });
});

describe('approval', () => {
  test('is asked with the diff, and a refusal changes nothing', async () => {
    const fixture = memoryFixture({ a: 'old\n' });
    const asked: unknown[] = [];
    fixture.permissions.authorize = (...request) => (asked.push(...request), refuse());

    await expect(fixture.edit('a', 'old', 'new')).rejects.toThrow('No.');

    expect(asked).toEqual([
      { type: 'edit', path: '/w/a' },
      [{ type: 'diff', path: '/w/a', oldText: 'old\n', newText: 'new\n' }],
    ]);
    expect([fixture.content('a'), fixture.recorder.stored]).toEqual(['old\n', []]);
  });

  test('comes after the rules, which are checked before the file is read', async () => {
    const fixture = memoryFixture({ a: Uint8Array.of(0) });
    fixture.permissions.precheck = refuse;

    await expect(fixture.write('a', 'x')).rejects.toThrow('No.');
  });

  test('to read is needed before an error may quote the file', async () => {
    const fixture = memoryFixture({ a: 'token = secret\n' });
    fixture.permissions.authorize = async ({ type }) => (type === 'read' ? refuse() : undefined);

    await expect(fixture.edit('a', 'token =\nmore', 'x')).rejects.toThrow(/^No\.$/);
  });

  function changedMeanwhile(text: string) {
    const fixture = memoryFixture({ a: 'v=1\n' });
    fixture.permissions.authorize = async ({ type }) => {
      if (type === 'edit') fixture.tree.addFile('/w/a', text);
    };

    return fixture;
  }

  test('keeps what was typed meanwhile, and shows what was written', async () => {
    const fixture = changedMeanwhile('v=1\ntyped\n');

    const { display } = await fixture.edit('a', 'v=1', 'v=2');

    expect(fixture.content('a')).toBe('v=2\ntyped\n');
    expect(display).toMatchObject([{ newText: 'v=2\ntyped\n' }]);
  });

  test('does not cover a whole write, a lost match or further matches', async () => {
    const conflict = /changed while the edit was waiting/;

    await expect(changedMeanwhile('mine\n').rewrite('a', 'x')).rejects.toThrow(conflict);
    await expect(changedMeanwhile('mine\n').edit('a', 'v', 'w')).rejects.toThrow(conflict);
    await expect(changedMeanwhile('v v\n').edit('a', 'v', 'w', true)).rejects.toThrow(conflict);
  });

  test('does not cover a file that has grown too large for the edit', async () => {
    const fixture = changedMeanwhile('v=1\ntyped\n');
    fixture.limits.editBytes = 10;

    await expect(fixture.edit('a', 'v=1', 'v=10')).rejects.toThrow(/changed while/);
  });

  test('that comes after a cancel writes nothing', async () => {
    const fixture = memoryFixture({ a: 'old' });
    fixture.permissions.authorize = async () => fixture.controller.abort();

    await expect(fixture.edit('a', 'old', 'new')).rejects.toMatchObject({ code: 'cancelled' });
    expect(fixture.content('a')).toBe('old');
  });
});

describe('the diff of a large file', () => {
  const filler = 'filler\n'.repeat(10_000);

  test('is a window around the change, with its true line', async () => {
    const { display } = await memoryFixture({ a: `${filler}old\n${filler}` }).edit(
      'a',
      'old',
      'new',
    );

    expect(display).toMatchObject([
      {
        newText: 'filler\nfiller\nfiller\nnew\nfiller\nfiller\nfiller',
        oldLine: 9998,
        newLine: 9998,
      },
    ]);
  });

  test.each([1, 5])(
    'leaves out %d fillers between changes, and numbers each side',
    async (times) => {
      const fixture = memoryFixture({ a: `old\n${filler.repeat(times)}old\n` });

      const { display } = await fixture.edit('a', 'old', 'new\nmore', true);

      expect(display).toMatchObject([
        { newText: expect.stringMatching(/^new\nmore\n.{21}$/s), oldLine: 1, newLine: 1 },
        {
          newText: expect.stringMatching(/^.{21}new\nmore\n$/s),
          oldLine: times * 10_000 - 1,
          newLine: times * 10_000,
        },
      ]);
    },
  );

  test('is its start when all lines change', async () => {
    const { display } = await memoryFixture({ a: 'old\n'.repeat(100_000) }).edit(
      'a',
      'old',
      'new',
      true,
    );

    expect(display?.[0]).toMatchObject({ newText: 'new\n'.repeat(6144) });
  });

  test('is cut, and says so, when the change itself is large', async () => {
    const { display } = await memoryFixture().write('a', filler);

    expect(display).toMatchObject([
      { oldText: null, newText: filler.slice(0, 48 * 1024) },
      { text: expect.stringMatching(/Only the start/) },
    ]);
  });
});
