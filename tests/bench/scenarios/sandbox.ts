import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { commit, run } from '../../support/sandbox.js';
import type { Chat, Trial } from '../../support/trial.js';
import { round } from '../figure.js';
import { interleaved, timedTurn } from '../timing.js';

// A checkpoint's own spread is larger than what is measured, so this command is one that takes none.
const LOOK = [run('ls p0/d0/f0.txt')];

export default async function* (trial: Trial, scale: number) {
  const count = Math.round(50_000 * scale);
  const turn = (chat: Chat) => async () => (await timedTurn(trial, chat, LOOK)).ms;

  const names = Array.from({ length: count }, (_, at) => {
    const folder = Math.floor(at / 100);

    return [`p${folder % 20}/d${folder}/f${at % 100}.txt`, `${at}\n`];
  });

  commit(trial, { ...Object.fromEntries(names), '.gitignore': '.env\n', '.vscode/tasks.json': '' });
  trial.file('.env', 'KEY=dummy\n');
  await sleep(2000);

  const agent = await trial.launch();
  const [confined, plain] = [
    await trial.open({ agent, mode: 'auto' }),
    await trial.open({ agent }),
  ];
  const first = await turn(confined)();
  const [inside, outside] = await interleaved(41, [turn(confined), turn(plain)]);

  assert.match(JSON.stringify(agent.received), /In the sandbox/);

  yield {
    label: `What confinement adds to a command among ${round(count)} files`,
    value: inside! - outside!,
    target: 30,
    unit: 'ms',
    detail: `${round(inside!)} against ${round(outside!)} ms; a session's first takes ${round(first)} ms`,
  };
}
