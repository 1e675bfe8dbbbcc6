import assert from 'node:assert/strict';
import { codeCell, notebook, pdf, plot, png, printed } from '../../support/documents.js';
import { call, type Trial, until } from '../../support/trial.js';
import { ratio } from '../figure.js';
import { children } from '../gauges.js';
import { interleaved, timed, timedTurn } from '../timing.js';

const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));

const KINDS = [
  {
    name: 'a.pdf',
    size: 500,
    unit: 'pages of PDF',
    sign: /Page 1 of/,
    make: (pages: number) => pdf(times(pages, (page) => `Some words on page ${page}.`)),
  },
  {
    name: 'a.ipynb',
    size: 50,
    unit: 'MB of notebook',
    sign: /Cell 1: code/,
    make: (megabytes: number) =>
      notebook(...times(megabytes * 20, () => codeCell('draw()', printed('ok\n'), plot(50_000)))),
  },
  {
    name: 'a.png',
    size: 50,
    unit: 'megapixels',
    sign: /Scaled down/,
    make: (megapixels: number) => {
      const width = Math.round(Math.sqrt(megapixels * 1.5e6));

      return png(width, Math.round(width / 1.5), 'noise');
    },
  },
];

export default async function* (trial: Trial, scale: number) {
  const agent = await trial.launch();

  for (const { name, size, unit, sign, make } of KINDS) {
    const amount = Math.ceil(size * Math.min(scale, 1));
    const reads = [amount, amount / 10].map((each) =>
      call('read_file', { path: trial.file(`${each}${name}`, make(each)) }),
    );

    const measures = reads.map((read) => async () => {
      const { ms, results } = await timedTurn(trial, await trial.open({ agent }), [read]);
      if (read === reads[0] && scale >= 1) assert.match(results[0]!, sign);

      return ms;
    });

    const [whole, tenth] = await interleaved(1, measures);
    yield ratio(`Reading ${amount} ${unit}, against a tenth`, [whole!, tenth!], 10);

    const [reader, other] = [await trial.open({ agent }), await trial.open({ agent })];
    await until(() => children(agent) === 0);
    trial.script([reads[0]!]);

    const reading = reader.send('Go on.');
    await until(() => children(agent) > 0, 'the decoder');

    const turnMs = await timed(() => other.send('Go on.'));
    const cancelMs = await timed(() => (reader.cancel(), reading));

    yield ratio(
      `Another session's turn and a cancel during ${amount} ${unit}`,
      [turnMs + cancelMs, whole!],
      0.5,
    );
  }
}
