import { fork } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import photon from '@silvia-odwyer/photon-node';
import { imageSize } from 'image-size';
import { ProcessDecoder } from '../../src/adapters/local/decoder/process-decoder.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS, type Limits, MIB } from '../../src/domain/base/limits.js';
import { codeCell, imageOf, notebook, pdf, plot, png } from '../support/documents.js';
import { endOf, lookAt, testAmount, testTime, times } from '../support/limit-tests.js';
import { memoryDecoder } from '../support/memory-decoder.js';
import { scratchFolders } from '../support/scratch-folder.js';
import { until } from '../support/trial.js';

const newFolder = scratchFolders();
const { signal } = new AbortController();
const BOUNDS = { side: 40, bytes: 100_000 };
const PAGES = { page: 1, pages: 100, bytes: 1000 };
const LINES = { line: 1, lines: 100, bytes: 1000 };

function inProcess(
  limits: Partial<Limits> = {},
  script = 'dist/decoder.mjs',
  clock = new FakeClock(),
) {
  return new ProcessDecoder({ ...DEFAULT_LIMITS, ...limits }, clock, resolve(script));
}

const bytesOf = ({ image }: { image: { data: string } }) => Buffer.from(image.data, 'base64');
const because = (cause: RegExp) => ({ code: 'undecodable', message: expect.stringMatching(cause) });

describe.each([
  ['memory', memoryDecoder()],
  ['a process', inProcess()],
])('the decoder in %s', (_name, decoder) => {
  test('leaves an image that fits as it is, and scales one that is a pixel wider', async () => {
    const image = imageOf(png(40, 20));
    const fitted = await decoder.fitImage(imageOf(png(41, 21)), BOUNDS, signal);

    expect(await decoder.fitImage(image, BOUNDS, signal)).toEqual({ image });
    expect(fitted.scaled).toEqual({ from: '41x21', to: '40x20' });
    expect(imageSize(bytesOf(fitted))).toMatchObject({ width: 40, height: 20, type: 'png' });
  });

  test('makes an image of too many bytes smaller', async () => {
    const bounds = { side: 200, bytes: 5000 };
    const { image } = await decoder.fitImage(imageOf(png(200, 200, 'noise')), bounds, signal);

    expect(image.data.length).toBeLessThanOrEqual(5000);
  });

  test('refuses an image of too many pixels from its header', async () => {
    const fitting = decoder.fitImage(imageOf(png(60_000, 60_000, 'nothing')), BOUNDS, signal);

    await expect(fitting).rejects.toMatchObject(because(/too large/));
  });

  test('gives the wanted pages of a PDF, as many as fit', async () => {
    const file = pdf(['one', 'two', '', 'x'.repeat(999), 'five']);

    expect(await decoder.pdfText(file.toString('base64'), { ...PAGES, page: 2 }, signal)).toEqual({
      pages: ['two', ''],
      total: 5,
    });
  });

  test.each([
    [/encrypted/, pdf(['one'], { isEncrypted: true })],
    [/damaged/, pdf(['one']).subarray(0, 60)],
  ])('refuses a PDF that is %s', async (cause, file) => {
    await expect(decoder.pdfText(file, PAGES, signal)).rejects.toMatchObject(because(cause));
  });

  test('pages a large notebook, and says why a broken one is none', async () => {
    const json = notebook(codeCell('draw()', plot(2 * MIB)));

    expect(
      await decoder.notebookPage(Buffer.from(json), { ...LINES, line: 2, lines: 1 }, signal),
    ).toEqual({ text: 'draw()\n', lines: 1, end: 'range', total: 5 });
    await expect(decoder.notebookPage(json.slice(0, -9), LINES, signal)).rejects.toMatchObject(
      because(/not valid JSON/),
    );
  });

  test('starts nothing once it is cancelled', async () => {
    await expect(decoder.pdfText(pdf(['one']), PAGES, AbortSignal.abort())).rejects.toMatchObject({
      code: 'cancelled',
    });
  });
});

describe('a real image', () => {
  /** 80 by 40, and white only in its top left quarter. */
  function photo(orientation: number) {
    const pixels = Uint8Array.from({ length: 80 * 40 * 4 }, (_, index) =>
      index % 4 === 3 || (index % 320 < 160 && index < 320 * 20) ? 255 : 0,
    );
    const jpeg = new photon.PhotonImage(pixels, 80, 40).get_bytes_jpeg(90);
    const exif = `ffe10022457869660000 4d4d002a00000008 0001 011200030000000100 0${orientation}0000 00000000`;

    return Buffer.concat([
      jpeg.slice(0, 2),
      Buffer.from(exif.replaceAll(' ', ''), 'hex'),
      jpeg.slice(2),
    ]);
  }

  test.each([
    [3, '40x20', 'bottom right'],
    [6, '20x40', 'top right'],
    [8, '20x40', 'bottom left'],
  ])('with the orientation %d is turned upright', async (orientation, to, corner) => {
    const fitted = await inProcess().fitImage(imageOf(photo(orientation)), BOUNDS, signal);
    const result = photon.PhotonImage.new_from_byteslice(bytesOf(fitted));
    const [width, height] = [result.get_width(), result.get_height()];
    const x = corner.endsWith('left') ? 2 : width - 3;
    const y = corner.startsWith('top') ? 2 : height - 3;

    expect([`${width}x${height}`, fitted.image.mimeType]).toEqual([to, 'image/jpeg']);
    expect(result.get_raw_pixels()[4 * (y * width + x)]).toBeGreaterThan(200);
  });

  test('goes under its true type', async () => {
    const { image } = await inProcess().fitImage(imageOf(png(1, 1), 'image/jpeg'), BOUNDS, signal);

    expect(image.mimeType).toBe('image/png');
  });

  test('is refused if it was cut short', async () => {
    const cut = imageOf(png(30, 30, 'noise').subarray(0, 200));

    await expect(inProcess().fitImage(cut, BOUNDS, signal)).rejects.toMatchObject(
      because(/damaged/),
    );
  });

  testAmount('imagePixels', 90, ['done', /91x1 is over 90 pixels/], (pixels, limits) =>
    endOf(inProcess(limits).fitImage(imageOf(png(pixels, 1)), BOUNDS, signal)),
  );
});

describe('a real PDF', () => {
  const pagesOf = async (file: Buffer) => (await inProcess().pdfText(file, PAGES, signal)).pages;

  test('has what was filled in and commented', async () => {
    const annotations = [
      '/Widget /FT /Tx /T (name) /V (Ada)',
      '/Widget /FT /Tx /T (unfilled)',
      '/Text /Contents (Too short)',
    ].map((entries) => `<< /Type /Annot /Rect [0 0 9 9] /Subtype ${entries} >>`);

    expect(await pagesOf(pdf(['Name:'], { annotations: annotations.join(' ') }))).toEqual([
      'Name:\n[Comment: Too short]\n[Field name: Ada]',
    ]);
  });

  test('says on each page that text is missing, if a font needs a character map', async () => {
    const font =
      '/Subtype /Type0 /BaseFont /STSong-Light /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor << /Flags 6 >> >>]';

    expect(await pagesOf(pdf(['N-', 'N-'], { font }))).toEqual(
      times(2, () => expect.stringMatching(/Chinese.*missing/)),
    );
  });
});

describe('the process', () => {
  function scriptThat(source: string) {
    const script = join(newFolder(), 'decoder.cjs');
    writeFileSync(script, source);

    return script;
  }

  const hanging = () => scriptThat("process.on('message', () => {});");

  testTime('decodeSeconds', 7, ['waiting', /took over 7 s/], async (limits) => {
    const clock = new FakeClock();
    const look = lookAt(inProcess(limits, hanging(), clock).pdfText('', PAGES, signal));
    await until(() => clock.pendingTimers > 0);

    return { clock, look };
  });

  test('decodeMemoryBytes ends a job that takes more', async () => {
    const decoder = inProcess({ decodeMemoryBytes: 150 * MIB });

    await expect(decoder.fitImage(imageOf(png(6000, 6000)), BOUNDS, signal)).rejects.toMatchObject(
      because(/over 150 MiB of memory/),
    );
  });

  test('decoders run at once, one for each session, and a cancel frees a place', async () => {
    const clock = new FakeClock();
    const script = hanging();
    const [first, ...others] = times(3, () => inProcess({ decoders: 2 }, script, clock));
    const [one, rest] = [new AbortController(), new AbortController()];

    const ends = [
      first.pdfText('', PAGES, one.signal),
      first.pdfText('', PAGES, one.signal),
      ...others.map((decoder) => decoder.pdfText('', PAGES, rest.signal)),
    ].map(endOf);

    await until(() => clock.pendingTimers > 1);
    expect(clock.pendingTimers).toBe(2);

    one.abort();
    await ends[0];
    await until(() => clock.pendingTimers === 2);
    rest.abort();

    expect(await Promise.all(ends)).toEqual(times(4, () => 'The work was cancelled.'));
  });

  test.each(['while it loads', 'later'])('ends if Berth goes %s', async (when) => {
    const child = fork('dist/decoder.mjs', { execArgv: [], serialization: 'advanced' });

    if (when === 'later') {
      child.send({ job: { type: 'pdf', pdf: '', range: PAGES }, limits: DEFAULT_LIMITS });
      await once(child, 'message');
    }

    child.disconnect();

    try {
      await expect(until(() => child.exitCode !== null || child.signalCode !== null)).resolves.toBe(
        true,
      );
    } finally {
      child.kill('SIGKILL');
    }
  });

  test('that crashes is a failure', async () => {
    const decoder = inProcess({}, scriptThat('process.exit(3);'));

    await expect(decoder.pdfText('', PAGES, signal)).rejects.toMatchObject({
      code: 'decoder_failed',
    });
  });
});
