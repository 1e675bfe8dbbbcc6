import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { statSync } from 'node:fs';
import { promisify } from 'node:util';
import { DEFAULT_LIMITS, MIB } from '../../../src/domain/base/limits.js';
import { call, type Trial } from '../../support/trial.js';
import { GIB, growth, round } from '../figure.js';
import { peakDuring } from '../gauges.js';
import { interleaved, timed, timedTurn } from '../timing.js';

const shell = (command: string) => call('run_command', { command, timeout_seconds: 3600 });

export default async function* (trial: Trial, scale: number) {
  const chat = await trial.open({ capabilities: { _meta: { terminal_output: true } } });

  async function turnWithCommand() {
    const { ms, results } = await timedTurn(trial, chat, [shell('true')]);

    assert.match(results.at(-1)!, /Exit code 0/);

    return ms;
  }

  const [withCommand, without, bare] = await interleaved(21, [
    turnWithCommand,
    async () => (await timedTurn(trial, chat)).ms,
    () => timed(() => promisify(execFile)('bash', ['-c', 'true'], { env: trial.env })),
  ]);
  const step = withCommand! - without!;

  yield {
    label: 'A step that runs `true`, beyond a bare spawn of the shell',
    value: step - bare!,
    target: 10,
    unit: 'ms',
    detail: `${round(step)} against ${round(bare!)} ms`,
  };

  const bytes = Math.round(scale * GIB);
  let kept = '';

  const peak = await peakDuring(chat.agent, async () => {
    const { results } = await chat.turn([shell(`yes a line of output | head -c ${bytes}`)]);

    assert.match(results[0]!, new RegExp(`of ${bytes} characters cut`));
    [kept] = /\/\S+\.txt/.exec(results[0]!)!;
  });

  yield growth(`Memory while a command prints ${scale} GiB`, peak, 64);

  yield {
    label: 'What is kept of that on disk',
    value: statSync(kept).size / MIB,
    target: DEFAULT_LIMITS.keptOutputBytes / MIB,
    unit: 'MiB',
  };
}
