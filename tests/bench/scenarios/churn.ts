import type { Trial } from '../../support/trial.js';
import { growth, increase, round } from '../figure.js';
import { descriptors, heapBytes, PROBED } from '../gauges.js';
import { timedTurn } from '../timing.js';

export default async function* (trial: Trial, scale: number) {
  const agent = await trial.launch({ env: PROBED });

  async function useSessions(sessions: number) {
    for (let used = 0; used < sessions; used++) {
      const chat = await trial.open({ agent });

      await timedTurn(trial, chat);
      await chat.request('session/close');
    }

    return { heap: await heapBytes(agent), open: descriptors(agent) };
  }

  let before = await useSessions(1);

  // Nearly all that the first thousand add is compiled code, so any more are measured apart.
  for (const count of scale > 1 ? [1000, 1000 * (scale - 1)] : [1000 * scale]) {
    const after = await useSessions(count);

    yield growth(`Heap after ${round(count)} more closed sessions`, [before.heap, after.heap], 5);
    yield increase('Descriptors after them', [before.open, after.open]);
    before = after;
  }
}
