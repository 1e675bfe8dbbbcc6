import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { createCore, openOn } from '../../support/core.js';
import type { Trial } from '../../support/trial.js';
import { KIB, round } from '../figure.js';
import { median, timed } from '../timing.js';

function heapBytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();

  return process.memoryUsage().heapUsed;
}

export default async function* (_trial: Trial, scale: number) {
  const count = 500 * scale;
  const { runtime } = createCore({ residentSessions: count + 1 });
  const times = [];

  await openOn(runtime);
  const before = heapBytes();

  for (let opened = 0; opened < count; opened++) times.push(await timed(() => openOn(runtime)));

  const size = (heapBytes() - before) / count / KIB;
  const detail = `${round(count)} sessions`;

  await runtime.dispose();

  yield {
    label: 'Opening a session in memory',
    value: median(times),
    target: 2,
    unit: 'ms',
    detail,
  };
  yield { label: 'Heap that it holds', value: size, target: 100, unit: 'KiB', detail };
}
