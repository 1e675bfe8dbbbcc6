import assert from 'node:assert/strict';
import { appendFileSync } from 'node:fs';
import { call, type Trial } from '../../support/trial.js';
import { growth, KIB, LINEAR, MIB, ratio } from '../figure.js';
import { peakDuring } from '../gauges.js';
import { interleaved, timedTurn } from '../timing.js';

const LINE_BYTES = 32;

const lines = (bytes: number) =>
  Array.from(
    { length: bytes / LINE_BYTES },
    (_, index) => `let value = ${index};`.padStart(LINE_BYTES - 1) + '\n',
  ).join('');

async function* reading(trial: Trial, gibibytes: number) {
  const chat = await trial.open();
  const mebibyte = Buffer.from(lines(MIB));
  const path = trial.file('huge.txt', '');
  const count = Math.ceil(gibibytes * KIB);

  for (let written = 0; written < count; written++) appendFileSync(path, mebibyte);
  await chat.turn();

  for (const [page, offset] of Object.entries({
    first: 1,
    last: (count * MIB) / LINE_BYTES - 99,
  })) {
    const peak = await peakDuring(chat.agent, async () => {
      assert.match((await chat.turn([call('read_file', { path, offset })])).results[0]!, /value/);
    });

    yield growth(`Memory while reading the ${page} page of ${gibibytes} GiB`, peak, 64);
  }
}

async function* editing(trial: Trial, mebibytes: number) {
  const edits = {
    'one line': { old_text: '= 1234;', new_text: '= changed;' },
    'every line': { old_text: 'value', new_text: 'changed', replace_all: true },
  };

  for (const [what, edit] of Object.entries(edits)) {
    const agent = await trial.launch();

    const measures = [mebibytes, mebibytes / 10].map((size) => {
      const content = lines(size * MIB);

      return async () => {
        const change = call('edit_file', { path: trial.file('big.txt', content), ...edit });
        const { ms, results } = await timedTurn(trial, await trial.open({ agent }), [change]);

        assert.ok(trial.content('big.txt').includes('changed'), results[0]);

        return ms;
      };
    });

    const label = `Editing ${what} of ${mebibytes} MiB, against a tenth`;
    yield ratio(label, await interleaved(3, measures), LINEAR);
    await agent.quit();
  }
}

export default async function* (trial: Trial, scale: number) {
  yield* reading(trial, scale);

  // A file over 16 MiB cannot be edited.
  yield* editing(trial, Math.min(10 * scale, 15));
}
