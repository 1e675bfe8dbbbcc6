import { setTimeout as sleep } from 'node:timers/promises';
import { call, type Trial } from '../../support/trial.js';
import { cpuMs, wakeUps } from '../gauges.js';

/** The kept connection times out meanwhile. */
const SETTLE_MS = 10_000;

export default async function* (trial: Trial, scale: number) {
  // For minutes after any work, V8 looks every 8 s whether to shrink its heap, and at times does.
  const chat = await trial.open({ nodeFlags: ['--no-memory-reducer'] });
  const seconds = 3 * scale;

  await chat.turn([
    call('run_command', { command: 'true' }),
    call('write_file', { path: 'note.txt', content: 'A note.' }),
  ]);
  await sleep(SETTLE_MS);

  const [cpu, woken] = [cpuMs(chat.agent), wakeUps(chat.agent)];
  await sleep(seconds * 1000);

  yield {
    label: `CPU in ${seconds} idle seconds, apart from V8's heap tidying`,
    value: cpuMs(chat.agent) - cpu,
    target: 1,
    unit: 'ms',
  };
  yield { label: 'Wake-ups in them', value: wakeUps(chat.agent) - woken, target: 0, unit: '' };
}
