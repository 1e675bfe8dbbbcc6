import { execFileSync } from 'node:child_process';
import { BERTH, type Chat, type Trial } from '../../support/trial.js';
import { ratio } from '../figure.js';
import { openFloor } from '../floors.js';
import { interleaved, timed, timedTurn } from '../timing.js';

export default async function* (trial: Trial) {
  const toFirstChunk = (open: () => Promise<Chat>) => async () => {
    const spawnedAt = performance.now();
    const chat = await open();
    const { start, chunkMs } = await timedTurn(trial, chat);

    await chat.agent.quit();

    return start + chunkMs - spawnedAt;
  };

  const starts = [() => trial.open(), () => openFloor(trial, 'sdk')].map(toFirstChunk);
  yield ratio('Spawn to first chunk, against the SDK floor', await interleaved(11, starts), 1.1);

  const { requests } = await (await trial.open()).turn();
  yield { label: 'First model request', value: requests[0].bytes, target: 8000, unit: 'bytes' };

  const run = (args: string[]) => () =>
    timed(() => execFileSync(process.execPath, args, { env: trial.env }));

  const versions = [run([BERTH, '--version']), run([trial.file('empty.js', '')])];
  yield ratio('`--version`, against bare Node', await interleaved(15, versions), 1.5);
}
