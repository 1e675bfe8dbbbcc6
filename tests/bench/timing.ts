import assert from 'node:assert/strict';
import type { Reply } from '../support/model-server.js';
import type { Chat, Trial } from '../support/trial.js';

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1]!;

export async function timed(work: () => unknown) {
  const start = performance.now();

  await work();

  return performance.now() - start;
}

/**
 * The median of each measure. They take turns, in rotating order, so that a busy moment costs all
 * of them alike. A first round warms them up and is not counted.
 */
export async function interleaved(rounds: number, measures: (() => Promise<number>)[]) {
  const samples = measures.map((): number[] => []);

  for (let round = 0; round <= rounds; round++) {
    for (let turn = 0; turn < measures.length; turn++) {
      const index = (round + turn) % measures.length;

      samples[index]!.push(await measures[index]!());
    }
  }

  return samples.map((values) => median(values.slice(1)));
}

/** Drops the trial's record of the traffic, which would come to weigh on the measuring process. */
export function forgetTraffic(trial: Trial) {
  trial.model.requests.length = 0;

  for (const agent of trial.agents) agent.received.length = 0;
}

/** A whole turn, with the milliseconds to its first chunk and to its answer. */
export async function timedTurn(trial: Trial, chat: Chat, replies: Reply[] = []) {
  const { fromAgent } = chat.agent;
  let chunkMs = NaN;

  const watch = (data: Buffer) => {
    if (!data.includes('agent_message_chunk')) return;

    chunkMs = performance.now() - start;
    fromAgent.off('data', watch);
  };

  forgetTraffic(trial);
  trial.script(replies);
  fromAgent.prependListener('data', watch);

  const start = performance.now();
  const { stopReason } = await chat.send('Go on.');
  const ms = performance.now() - start;

  assert.equal(stopReason, 'end_turn');

  return { start, ms, chunkMs, results: trial.model.requests.at(-1)!.results };
}
