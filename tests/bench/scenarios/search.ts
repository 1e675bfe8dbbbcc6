import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { call, type Trial } from '../../support/trial.js';
import { ratio, round } from '../figure.js';
import { interleaved, timed, timedTurn } from '../timing.js';

const TEXT = 'export const answer = compute(question);\n'.repeat(20);

export default async function* (trial: Trial, scale: number) {
  // It finds its binary from where it is installed, so it must not be bundled.
  const ripgrep = createRequire(resolve('package.json')).resolve('@vscode/ripgrep');
  const { rgPath } = await import(pathToFileURL(ripgrep).href);
  const count = 50_000 * scale;

  for (let index = 1; index <= count; index++)
    trial.file(`${Math.floor(index / 100)}/${index}.js`, index % (count / 10) ? TEXT : 'needle\n');

  // A first search of many files can take minutes on a busy disk.
  trial.configure({ limits: { searchSeconds: 3600 } });

  const chat = await trial.open();

  async function search() {
    const { ms, results } = await timedTurn(trial, chat, [call('search', { pattern: 'needle' })]);

    assert.equal(results.at(-1)!.match(/\d\.js/g)?.length, 10, results.at(-1));

    return ms;
  }

  const bare = () =>
    timed(() => promisify(execFile)(rgPath, ['-n', 'needle', trial.cwd], { env: trial.env }));

  const times = await interleaved(5, [search, bare]);
  yield ratio(`A turn that searches ${round(count)} files, against bare ripgrep`, times, 1.5);
}
