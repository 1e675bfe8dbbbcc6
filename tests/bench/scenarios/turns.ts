import assert from 'node:assert/strict';
import { call, type Chat, type Trial } from '../../support/trial.js';
import { MIB, ratio } from '../figure.js';
import { openFloor } from '../floors.js';
import { residentBytes } from '../gauges.js';
import { interleaved, timedTurn } from '../timing.js';

export default async function* (trial: Trial, scale: number) {
  const chats = [await trial.open(), await openFloor(trial, 'node')];

  const prompts = chats.map((chat) => async () => (await timedTurn(trial, chat)).chunkMs);
  const warm = await interleaved(25 * scale, prompts);
  yield ratio('Warm prompt to first chunk, against the Node floor', warm, 5);

  const notes = Array.from({ length: Math.min(50 * scale, 499) }, (_, index) => `note-${index}`);
  const reads = notes.map((note) => call('read_file', { path: trial.file(note, note) }));

  const step =
    ({ agent }: Chat) =>
    async () => {
      const { ms, results } = await timedTurn(trial, await trial.open({ agent }), reads);

      assert.ok(notes.every((note, index) => results[index]!.includes(note)));

      return ms / notes.length;
    };

  yield ratio('One tool step, against the Node floor', await interleaved(5, chats.map(step)), 6);

  const sessions = Math.min(10 * scale, 32);
  const sizes = [];

  for (const first of [await trial.open(), await openFloor(trial, 'sdk')]) {
    await first.turn();
    for (let open = 1; open < sessions; open++)
      await (await trial.open({ agent: first.agent })).turn();

    sizes.push(residentBytes(first.agent) / MIB);
  }

  yield ratio(`Memory with ${sessions} sessions, against the SDK floor`, sizes, 1.8, 'MiB');
}
