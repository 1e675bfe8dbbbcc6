import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { BERTH, type Trial } from '../../support/trial.js';
import { KIB, round } from '../figure.js';
import { median, timed } from '../timing.js';

/** An entry of the built package, which stands beside the program. */
const library = (file: string) => import(new URL(`library/${file}`, pathToFileURL(BERTH)).href);

function heapBytes() {
  setFlagsFromString('--expose-gc');
  runInNewContext('gc')();

  return process.memoryUsage().heapUsed;
}

export default async function* (_trial: Trial, scale: number) {
  const count = 500 * scale;
  const { createBerth } = await library('index.js');
  const { memoryPorts, ScriptedModel } = await library('testing.js');

  const berth = createBerth({
    environment: {},
    ports: { ...memoryPorts({ '/project/': '' }), model: new ScriptedModel() },
    limits: { residentSessions: count + 1 },
  });
  const open = () => berth.open({ cwd: '/project' });
  const times = [];

  await open();
  const before = heapBytes();

  for (let opened = 0; opened < count; opened++) times.push(await timed(open));

  const size = (heapBytes() - before) / count / KIB;
  const detail = `${round(count)} sessions`;

  await berth.close();

  yield {
    label: 'Opening a session in memory',
    value: median(times),
    target: 2,
    unit: 'ms',
    detail,
  };
  yield { label: 'Heap that it holds', value: size, target: 100, unit: 'KiB', detail };
}
