import { messageOf } from '../../src/domain/base/failure.js';
import { endRun } from './ending.js';
import { OPERATION_WEIGHTS, perform } from './operations.js';
import { World } from './world.js';

/** Requests that arrive together are handled a few promise steps apart. */
async function stagger({ random }: World) {
  for (let steps = random.below(30); steps > 0; steps -= 1) await Promise.resolve();
}

async function runWithFaults(world: World) {
  const { random, scheduler } = world;
  const weights = random.skew(OPERATION_WEIGHTS);
  const haste = random.pick([0.02, 0.05, 0.1, 0.3]);

  for (let left = 4 + random.below(24); left > 0 && world.violations.length === 0;) {
    // An editor with no session yet has nothing to do but wait for one.
    const mayAct = world.ledger.sessions.some((history) => history.isKnown);

    if (scheduler.isEmpty || (mayAct && random.chance(haste))) {
      const operation = random.weighted(weights);

      if (operation === 'crash') await scheduler.settle();
      perform(world, operation);
      left -= 1;
    } else {
      if (!scheduler.hasDueTask) await scheduler.settle();
      if (!scheduler.isEmpty) scheduler.step();
    }

    await (random.chance(0.15) ? stagger(world) : scheduler.settle());
  }
}

/** One run, fixed by its seed. Resolves to the invariants that it broke. */
export async function simulate(seed: number, print?: (line: string) => void) {
  const world = new World(seed, print);
  const onError = (error: unknown) =>
    world.check(false, 'no error goes unhandled', (error as Error).stack ?? messageOf(error));

  process.on('unhandledRejection', onError);

  try {
    await runWithFaults(world);
    if (world.violations.length === 0) await endRun(world);
  } catch (error) {
    onError(error);
  }

  // Rejections are reported only once the event loop turns.
  await new Promise((resolve) => setImmediate(resolve));
  process.off('unhandledRejection', onError);

  return world.violations;
}
