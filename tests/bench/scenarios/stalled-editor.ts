import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../../support/trial.js';
import { growth } from '../figure.js';
import { peakDuring } from '../gauges.js';

export default async function* (trial: Trial, scale: number) {
  // The editor is given up after 30 s.
  const seconds = Math.min(3 * scale, 25);

  for (const size of [5, 1000]) {
    const chat = await trial.open();
    await chat.turn();

    trial.model.script = function* () {
      for (let index = 0; ; index += 1) yield { text: `${index % 9973} `.padEnd(size, 'word ') };
    };

    chat.agent.fromAgent.pause();
    const prompt = chat.send('Flood.');
    const peak = await peakDuring(chat.agent, () => sleep(seconds * 1000));

    chat.cancel();
    chat.agent.fromAgent.resume();
    assert.equal((await prompt).stopReason, 'cancelled');
    await chat.agent.quit();

    yield growth(`Memory while deltas of ${size} bytes go unread for ${seconds} s`, peak, 32);
  }
}
