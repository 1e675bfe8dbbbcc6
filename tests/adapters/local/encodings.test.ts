import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { digest } from '../../../src/domain/base/text/digest.js';
import { diskFixtures } from '../../support/local-files.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const onDisk = diskFixtures(scratchFolders());

/** Each character is one byte. */
const raw = (text: string) => Buffer.from(text, 'latin1');

/** 表 in Shift JIS. Its second byte is a backslash. */
const HYOU = '\x95\x5c';

describe.each(
  [
    ['UTF-8 with a mark and CRLF', (text) => Buffer.from(`\ufeff${text}`.replaceAll('\n', '\r\n'))],
    ['CR endings', (text) => Buffer.from(text.replaceAll('\n', '\r'))],
    ['UTF-16LE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['Latin-1, once that is named', raw, 'latin-1'],
    [
      'UTF-16 without a mark, once that is named',
      (text) => Buffer.from(text, 'utf16le'),
      'UTF-16LE',
    ],
  ].map(([name, save, encoding]) => ({ name, save, encoding })),
)('a file saved with $name', ({ save, encoding }) => {
  const note = encoding ? `\n[Read as ${encoding}.]` : '';

  test('reads like a clean one, and keeps its form through edits, writes and undo', async () => {
    const fixture = onDisk({ a: save('colour = 1\ngrün\nend') });

    expect(await fixture.read('a', { encoding })).toBe(`colour = 1\ngrün\nend${note}`);

    await fixture.edit('a', '1\ngrün', '2\nweiß\nblau');
    expect(fixture.bytes('a')).toEqual(save('colour = 2\nweiß\nblau\nend'));

    await fixture.write('a', 'plain\n');
    expect(fixture.bytes('a')).toEqual(save('plain\n'));

    await fixture.undo();
    expect(fixture.bytes('a')).toEqual(save('colour = 1\ngrün\nend'));
  });

  test('is paged in pieces when it is large', async () => {
    const lines = Array.from({ length: 30_000 }, (_, index) => `grün ${index + 1}`.padEnd(40));
    const fixture = onDisk({ a: save(lines.join('\n')) });

    expect(await fixture.read('a', { offset: 29_999, encoding })).toBe(
      `${lines.slice(-2).join('\n')}\n[Lines 29999-30000 of 30000.]${note}`,
    );
  });
});

describe('bytes that are not UTF-8', () => {
  const SOURCE = raw(`// ${HYOU}\np = "x\\y"; // gr\xfcn\n`);

  test('are not guessed at: the read says so, and names the remedy', async () => {
    expect(await onDisk({ a: SOURCE }).read('a')).toMatch(
      /gr\ufffdn\n\n.*not valid UTF-8.*encoding/,
    );
  });

  test.each([
    ['the byte after them', (fixture) => fixture.edit('a', '\\', '/', true)],
    ['them', (fixture) => fixture.edit('a', 'gr\ufffdn', 'green')],
    ['other text with more than ASCII', (fixture) => fixture.edit('a', 'p =', 'é =')],
    ['the whole file', (fixture) => fixture.rewrite('a', 'p = 1;\n')],
  ])('refuse a change of %s', async (_name, change) => {
    const fixture = onDisk({ a: SOURCE });

    await expect(change(fixture)).rejects.toThrow(/could garble them. Call read_file/);

    expect(fixture.bytes('a')).toEqual(SOURCE);
    expect(await fixture.undo()).toMatch(/no changes/);
  });

  test('survive a plain edit, whatever they are, and its undo', async () => {
    const bytes = fc.array(
      fc.constantFrom('\x80', '\xc3', '\xa9', '\xe2\x82', '\xf0', '\xef\xbf\xbd', '\r', '\n', 'x'),
    );

    await fc.assert(
      fc.asyncProperty(bytes, bytes, async (left, right) => {
        const around = (text: string) => raw(`${left.join('')} ${text}${right.join('')} ${text}`);
        const fixture = onDisk({ a: around('<old>') });

        await fixture.edit('a', '<old>', '<$& newer>', true);
        expect(fixture.bytes('a')).toEqual(around('<$& newer>'));

        await fixture.undo();
        expect(fixture.bytes('a')).toEqual(around('<old>'));
      }),
      { seed: 2, numRuns: 40 },
    );
  });

  test('are not seen in a file that really holds U+FFFD', async () => {
    const fixture = onDisk({ a: 'gr\ufffdn' });

    expect(await fixture.read('a')).toBe('gr\ufffdn');
    await fixture.edit('a', '\ufffd', 'ü');
    expect(fixture.bytes('a').toString()).toBe('grün');
  });
});

describe('a named encoding', () => {
  test('holds for later reads and edits, and undo goes back to before it was named', async () => {
    const fixture = onDisk({ a: raw(`${HYOU} one\\\n`) });

    await fixture.edit('a', 'one', 'two');
    await fixture.read('a', { encoding: 'cp932' });
    await fixture.edit('a', '\\', '表', true);

    expect(await fixture.read('a')).toBe('表 two表\n\n[Read as cp932.]');
    expect(fixture.bytes('a')).toEqual(raw(`${HYOU} two${HYOU}\n`));

    await fixture.undo();
    expect(fixture.bytes('a')).toEqual(raw(`${HYOU} one\\\n`));
  });

  test('keeps the bytes of a character that it has twice', async () => {
    const fixture = onDisk({ a: raw('\x81\xe6\n\x87\x9a\nold\n') });

    expect(await fixture.read('a', { encoding: 'shift_jis' })).toMatch(/^∵\n∵\n/);
    await fixture.edit('a', 'old', '表');

    expect(fixture.bytes('a')).toEqual(raw(`\x81\xe6\n\x87\x9a\n${HYOU}\n`));
  });

  test('refuses a character that it lacks', async () => {
    const fixture = onDisk({ a: raw('gr\xfcn \x80\n') });
    await fixture.read('a', { encoding: 'cp1252' });

    await expect(fixture.edit('a', '€', '→')).rejects.toThrow(/windows-1252 has no "→"/);
    expect(fixture.bytes('a')).toEqual(raw('gr\xfcn \x80\n'));
  });

  test('is never mixed into a file that is UTF-8', async () => {
    const fixture = onDisk({ a: 'café\nold\n', b: 'old\n' });
    await fixture.read('a', { encoding: 'latin1' });
    await fixture.read('b', { encoding: 'ascii' });

    await expect(fixture.edit('a', 'old', 'é')).rejects.toThrow(/is valid UTF-8/);
    await fixture.read('a', { encoding: 'utf_8_sig' });
    await fixture.edit('a', 'old', 'é');
    await fixture.edit('b', 'old', 'é');

    expect(['a', 'b'].map((name) => fixture.bytes(name).toString())).toEqual(['café\né\n', 'é\n']);
  });

  test('that is unknown is refused, and not remembered', async () => {
    const fixture = onDisk({ a: 'text' });

    await expect(fixture.read('a', { encoding: 'klingon' })).rejects.toThrow(
      /"klingon" is unknown/,
    );
    expect(await fixture.read('a')).toBe('text');
  });

  test('in a record of the first release still undoes and redoes', async () => {
    const fixture = onDisk({ a: raw('green \x81\n') });
    const digests = { beforeDigest: digest('grün€ \x81\n'), afterDigest: digest('green \x81\n') };
    const span = { start: 2, removed: 'ün€', inserted: 'een', encoding: 'windows-1252' };

    await fixture.recorder.record([
      { type: 'file_changed', change: { path: fixture.path('a'), ...digests, ...span } },
    ]);

    await fixture.undo();
    expect(fixture.bytes('a')).toEqual(raw('gr\xfcn\x80 \x81\n'));

    await fixture.redo();
    expect(fixture.bytes('a')).toEqual(raw('green \x81\n'));
  });
});
