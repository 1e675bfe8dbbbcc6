import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Trial } from '../../support/trial.js';
import { growth, ratio } from '../figure.js';
import { peakDuring } from '../gauges.js';
import { words } from '../replies.js';
import { interleaved, timed } from '../timing.js';

const TASK = 'Count the sheep.';
const TEAM = 8;

export default async function* (trial: Trial, scale: number) {
  const agent = await trial.launch();

  async function* slowReport() {
    for (const word of words(25 * scale)) yield await sleep(20, word);
  }

  async function delegate(count: number) {
    const chat = await trial.open({ agent });
    const calls = Array.from({ length: count }, (_, index) => ({
      tool: { name: 'delegate', args: { task: `${TASK} Field ${index}.` } },
    }));

    trial.model.script = ({ text, results }) => {
      if (results.length > 0) return [{ text: 'Done.' }];

      return text.includes(TASK) ? slowReport() : calls;
    };

    const ms = await timed(() => chat.send('Share the work out.'));
    const reports = trial.model.requests.at(-1)!.results.filter((text) => text.includes('w0 w1'));

    assert.equal(reports.length, count);

    return ms;
  }

  await delegate(1);

  const peak = await peakDuring(agent, () => delegate(TEAM));
  yield growth(`Memory for ${TEAM} subagents`, peak, 4 * TEAM);

  const times = await interleaved(3, [() => delegate(TEAM), () => delegate(1)]);
  yield ratio(`${TEAM} subagents on a slow model, against one`, times, 1.3);
}
