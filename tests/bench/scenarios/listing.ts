import assert from 'node:assert/strict';
import { copyFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Trial } from '../../support/trial.js';
import { ratio, round } from '../figure.js';
import { interleaved, timed } from '../timing.js';

/** Stores one real session, and copies of it with other ids and times. */
async function storeSessions(trial: Trial, count: number) {
  const chat = await trial.open();

  await chat.turn();
  await chat.agent.quit();

  const [logs, labels] = [join(trial.home, 'sessions'), join(trial.home, 'labels')];
  const [label] = readdirSync(labels);
  const [id, folder, time] = label!.split('.');

  for (let copy = 1; copy < count; copy++) {
    const updatedAt = Number(time) - ((copy * 7919) % count);

    copyFileSync(join(logs, `${id}.jsonl`), join(logs, `${id}${copy}.jsonl`));
    copyFileSync(join(labels, label!), join(labels, `${id}${copy}.${folder}.${updatedAt}.json`));
  }
}

export default async function* (trial: Trial, scale: number) {
  const count = 10_000 * scale;

  await storeSessions(trial, count);

  async function firstPage() {
    const agent = await trial.launch();
    const ms = await timed(async () => {
      assert.equal((await agent.request('session/list', { cwd: trial.cwd })).sessions.length, 50);
    });

    await agent.quit();

    return ms;
  }

  const times = await interleaved(5, [firstPage, () => timed(() => trial.launch())]);

  // Past the stated size, the allowance grows with it.
  yield ratio(
    `First page of ${round(count)} sessions, against start-up`,
    times,
    Math.max(scale, 1),
  );
}
