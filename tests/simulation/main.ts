import { setImmediate } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { simulateGoingBack } from './going-back/simulate.js';
import { simulateOwnership } from './ownership/simulate.js';
import { simulate } from './simulate.js';

const USAGE =
  'Usage: npm run simulate -- [--seeds N] [--from SEED] [--going-back | --ownership] [--trace] [--bail]';

const KINDS = { 'going-back': simulateGoingBack, ownership: simulateOwnership };

function readOptions() {
  const { values } = parseArgs({
    options: {
      seeds: { type: 'string', default: '300' },
      from: { type: 'string', default: '1' },
      'going-back': { type: 'boolean', default: false },
      ownership: { type: 'boolean', default: false },
      trace: { type: 'boolean', default: false },
      bail: { type: 'boolean', default: false },
    },
  });

  if (!/^[1-9]\d{0,8}$/.test(values.seeds) || !/^\d{1,9}$/.test(values.from)) {
    throw new Error('--seeds and --from take whole numbers, and --seeds at least 1.');
  }

  return { ...values, seeds: Number(values.seeds), from: Number(values.from) };
}

async function main(options: ReturnType<typeof readOptions>) {
  const { seeds, from, trace, bail } = options;
  const kind = (['going-back', 'ownership'] as const).find((name) => options[name]);
  const [run, flag] = kind ? [KINDS[kind], ` --${kind}`] : [simulate, ''];
  const failures = new Map<string, number>();
  let ran = 0;

  for (let seed = from; ran < seeds && !(bail && failures.size > 0); seed += 1) {
    const [violation] = await run(seed, trace ? console.log : undefined);

    ran += 1;
    // A seed never leaves the microtasks, and only then is what a WeakRef holds set free.
    await setImmediate();
    if (violation === undefined) continue;

    const invariant = violation.split(':')[0]!;
    const count = (failures.get(invariant) ?? 0) + 1;

    failures.set(invariant, count);
    console.log(`Seed ${seed} broke "${violation}"`);
    if (count > 1) continue;

    console.log(`  npm run simulate --${flag} --from ${seed} --seeds 1 --trace`);
  }

  for (const [invariant, count] of failures) console.log(`${count} broke "${invariant}"`);
  console.log(`${ran} seeds, ${[...failures.values()].reduce((a, b) => a + b, 0)} failed`);

  return failures.size === 0 ? 0 : 1;
}

let options;

try {
  options = readOptions();
} catch (error) {
  console.error(`${(error as Error).message}\n${USAGE}`);
  process.exit(2);
}

// Failures are ordinary here, and capturing their stacks would take much of the time.
if (!options.trace) Error.stackTraceLimit = 0;

process.exitCode = await main(options);
