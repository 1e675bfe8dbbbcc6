import { setTimeout as sleep } from 'node:timers/promises';
import { call, type Trial } from '../../support/trial.js';
import { cpuMs, wakeUps } from '../gauges.js';

/** V8 tidies its heap for a while after any work, and the kept connection times out. */
const SETTLE_MS = 10_000;

export default async function* (trial: Trial, scale: number) {
  const chat = await trial.open();
  const seconds = 3 * scale;

  await chat.turn([
    call('run_command', { command: 'true' }),
    call('write_file', { path: 'note.txt', content: 'A note.' }),
  ]);
  await sleep(SETTLE_MS);

  const [cpu, woken] = [cpuMs(chat.agent), wakeUps(chat.agent)];
  await sleep(seconds * 1000);

  yield {
    label: `CPU in ${seconds} idle seconds`,
    value: cpuMs(chat.agent) - cpu,
    target: 1,
    unit: 'ms',
  };
  yield { label: 'Wake-ups in them', value: wakeUps(chat.agent) - woken, target: 0, unit: '' };
}
