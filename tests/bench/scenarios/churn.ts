import type { Trial } from '../../support/trial.js';
import { growth, increase, round } from '../figure.js';
import { descriptors, heapBytes, PROBED } from '../gauges.js';
import { timedTurn } from '../timing.js';

export default async function* (trial: Trial, scale: number) {
  const agent = await trial.launch({ env: PROBED });
  const count = 1000 * scale;

  async function useSessions(sessions: number) {
    for (let used = 0; used < sessions; used++) {
      const chat = await trial.open({ agent });

      await timedTurn(trial, chat);
      await chat.request('session/close');
    }

    return { heap: await heapBytes(agent), open: descriptors(agent) };
  }

  const before = await useSessions(1);
  const after = await useSessions(count);

  yield growth(`Heap after ${round(count)} closed sessions`, [before.heap, after.heap], 5);
  yield increase('Descriptors after them', [before.open, after.open]);
}
