import { pathToFileURL } from 'node:url';
import { expect, test } from '@jest/globals';
import { imageSize } from 'image-size';
import { codeCell, imageOf, notebook, pdf, plot, png, printed } from '../support/documents.js';
import type { Json } from '../support/editor.js';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();

const link = (path: string) => ({
  type: 'resource_link',
  uri: pathToFileURL(path).href,
  name: 'a',
});
const bodyOf = ({ requests }: Json) => JSON.stringify(requests.at(-1).body);

const widthsIn = (turn: Json) =>
  [...bodyOf(turn).matchAll(/;base64,([^"]+)/g)].map(
    ([, data]) => imageSize(Buffer.from(data, 'base64')).width,
  );

test('an image is scaled down, whether it is read, linked or pasted', async () => {
  const wide = png(3000, 10);
  const chat = await trial.open();

  const turn = await chat.turn(
    [call('read_file', { path: 'a.png' })],
    [
      link(trial.file('a.png', wide)),
      { type: 'image', ...imageOf(wide) },
      { type: 'image', ...imageOf(png(60_000, 60_000, 'nothing')) },
    ],
  );

  expect(widthsIn(turn)).toEqual([2000, 2000, 2000]);
  expect(bodyOf(turn)).toMatch(/Attached: [^"]*a\.png\\n\[Scaled down from 3000x10/);
  expect(bodyOf(turn)).toMatch(/An image was left out: it is too large to decode: 60000x60000/);
});

test('attached PDFs and notebooks are read as read_file reads them', async () => {
  const resource = (name: string, content: object) => ({
    type: 'resource',
    resource: { uri: pathToFileURL(trial.path(name)).href, ...content },
  });
  const chat = await trial.open();

  const turn = await chat.turn(
    [],
    [
      link(trial.file('a.pdf', pdf(['linked words']))),
      resource('b.pdf', { blob: pdf(['embedded words']).toString('base64') }),
      resource('c.ipynb', { text: notebook(codeCell('draw()', plot(90_000))) }),
    ],
  );

  expect(bodyOf(turn)).toMatch(/1\]\\nlinked words.*1\]\\nembedded words.*code\]\\ndraw\(\)/);
  expect(bodyOf(turn).length).toBeLessThan(20_000);
});

test("a secret is not cut in half with an attached notebook's output", async () => {
  const secret = 'dummy-token-0123456789abcdef';
  const json = notebook(codeCell('f()', printed(`${'x'.repeat(980)}${secret}${'y'.repeat(3000)}`)));
  const chat = await trial.open({ env: { SERVICE_TOKEN: secret } });

  expect(bodyOf(await chat.turn([], [link(trial.file('a.ipynb', json))]))).toContain(
    'x[redacted] [Output cut',
  );
});

test('a link is judged as the file that it really means', async () => {
  trial.configure({ permissions: { deny: ['read_file(no\u202fway)'] } });
  trial.file('no\u202fway', 'denied words');
  trial.file('9\u202fAM #1%.txt', 'allowed words');

  const chat = await trial.open();
  const turn = await chat.turn([], [link(trial.path('no way')), link(trial.path('9 AM #1%.txt'))]);

  expect(bodyOf(turn)).toMatch(/forbids reading it.*9\u202fAM #1%\.txt.*allowed words/);
  expect(bodyOf(turn)).not.toContain('denied words');
});

test('a notebook that is too large to edit is still read', async () => {
  trial.configure({ limits: { editBytes: 1000 } });
  trial.file('a.ipynb', notebook(codeCell('draw()', plot(2000))));

  const { results } = await (await trial.open()).turn([call('read_file', { path: 'a.ipynb' })]);

  expect(results[0]).toMatch(/draw\(\)[^]*too large for edit_file/);
});
