import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { digest } from '../../../src/domain/base/text/digest.js';
import { diskBenches } from '../../support/local-files.js';
import { scratchFolders } from '../../support/scratch-folder.js';

const onDisk = diskBenches(scratchFolders());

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
    const bench = onDisk({ a: save('colour = 1\ngrün\nend') });

    expect(await bench.read('a', { encoding })).toBe(`colour = 1\ngrün\nend${note}`);

    await bench.edit('a', '1\ngrün', '2\nweiß\nblau');
    expect(bench.bytes('a')).toEqual(save('colour = 2\nweiß\nblau\nend'));

    await bench.write('a', 'plain\n');
    expect(bench.bytes('a')).toEqual(save('plain\n'));

    await bench.undo();
    expect(bench.bytes('a')).toEqual(save('colour = 1\ngrün\nend'));
  });

  test('is paged in pieces when it is large', async () => {
    const lines = Array.from({ length: 30_000 }, (_, index) => `grün ${index + 1}`.padEnd(40));
    const bench = onDisk({ a: save(lines.join('\n')) });

    expect(await bench.read('a', { offset: 29_999, encoding })).toBe(
      lines.slice(-2).join('\n') + note,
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
    ['the byte after them', (bench) => bench.edit('a', '\\', '/', true)],
    ['them', (bench) => bench.edit('a', 'gr\ufffdn', 'green')],
    ['other text with more than ASCII', (bench) => bench.edit('a', 'p =', 'é =')],
    ['the whole file', (bench) => bench.rewrite('a', 'p = 1;\n')],
  ])('refuse a change of %s', async (_name, change) => {
    const bench = onDisk({ a: SOURCE });

    await expect(change(bench)).rejects.toThrow(/could garble them. Call read_file/);

    expect(bench.bytes('a')).toEqual(SOURCE);
    expect(await bench.undo()).toMatch(/no file edits/);
  });

  test('survive a plain edit, whatever they are, and its undo', async () => {
    const bytes = fc.array(
      fc.constantFrom('\x80', '\xc3', '\xa9', '\xe2\x82', '\xf0', '\xef\xbf\xbd', '\r', '\n', 'x'),
    );

    await fc.assert(
      fc.asyncProperty(bytes, bytes, async (left, right) => {
        const around = (text: string) => raw(`${left.join('')} ${text}${right.join('')} ${text}`);
        const bench = onDisk({ a: around('<old>') });

        await bench.edit('a', '<old>', '<$& newer>', true);
        expect(bench.bytes('a')).toEqual(around('<$& newer>'));

        await bench.undo();
        expect(bench.bytes('a')).toEqual(around('<old>'));
      }),
      { seed: 2, numRuns: 40 },
    );
  });

  test('are not seen in a file that really holds U+FFFD', async () => {
    const bench = onDisk({ a: 'gr\ufffdn' });

    expect(await bench.read('a')).toBe('gr\ufffdn');
    await bench.edit('a', '\ufffd', 'ü');
    expect(bench.bytes('a').toString()).toBe('grün');
  });
});

describe('a named encoding', () => {
  test('holds for later reads and edits, and undo goes back to before it was named', async () => {
    const bench = onDisk({ a: raw(`${HYOU} one\\\n`) });

    await bench.edit('a', 'one', 'two');
    await bench.read('a', { encoding: 'cp932' });
    await bench.edit('a', '\\', '表', true);

    expect(await bench.read('a')).toBe('表 two表\n\n[Read as cp932.]');
    expect(bench.bytes('a')).toEqual(raw(`${HYOU} two${HYOU}\n`));

    await bench.undo();
    expect(bench.bytes('a')).toEqual(raw(`${HYOU} one\\\n`));
  });

  test('keeps the bytes of a character that it has twice', async () => {
    const bench = onDisk({ a: raw('\x81\xe6\n\x87\x9a\nold\n') });

    expect(await bench.read('a', { encoding: 'shift_jis' })).toMatch(/^∵\n∵\n/);
    await bench.edit('a', 'old', '表');

    expect(bench.bytes('a')).toEqual(raw(`\x81\xe6\n\x87\x9a\n${HYOU}\n`));
  });

  test('refuses a character that it lacks', async () => {
    const bench = onDisk({ a: raw('gr\xfcn \x80\n') });
    await bench.read('a', { encoding: 'cp1252' });

    await expect(bench.edit('a', '€', '→')).rejects.toThrow(/windows-1252 has no "→"/);
    expect(bench.bytes('a')).toEqual(raw('gr\xfcn \x80\n'));
  });

  test('is never mixed into a file that is UTF-8', async () => {
    const bench = onDisk({ a: 'café\nold\n', b: 'old\n' });
    await bench.read('a', { encoding: 'latin1' });
    await bench.read('b', { encoding: 'ascii' });

    await expect(bench.edit('a', 'old', 'é')).rejects.toThrow(/is valid UTF-8/);
    await bench.read('a', { encoding: 'utf_8_sig' });
    await bench.edit('a', 'old', 'é');
    await bench.edit('b', 'old', 'é');

    expect(['a', 'b'].map((name) => bench.bytes(name).toString())).toEqual(['café\né\n', 'é\n']);
  });

  test('that is unknown is refused, and not remembered', async () => {
    const bench = onDisk({ a: 'text' });

    await expect(bench.read('a', { encoding: 'klingon' })).rejects.toThrow(/"klingon" is unknown/);
    expect(await bench.read('a')).toBe('text');
  });

  test('in a record of the first release still undoes and redoes', async () => {
    const bench = onDisk({ a: raw('green \x81\n') });
    const digests = { beforeDigest: digest('grün€ \x81\n'), afterDigest: digest('green \x81\n') };
    const span = { start: 2, removed: 'ün€', inserted: 'een', encoding: 'windows-1252' };

    await bench.recorder.record([
      { type: 'file_changed', change: { path: bench.path('a'), ...digests, ...span } },
    ]);

    await bench.undo();
    expect(bench.bytes('a')).toEqual(raw('gr\xfcn\x80 \x81\n'));

    await bench.redo();
    expect(bench.bytes('a')).toEqual(raw('green \x81\n'));
  });
});
