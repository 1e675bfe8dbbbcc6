import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import type { Adapters } from '../../src/composition/adapters.js';
import { createRuntime } from '../../src/composition/root-container.js';
import { simulatedClock } from './ports/clock.js';
import { simulatedModel } from './ports/model.js';
import { simulatedStore } from './ports/store.js';
import { simulatedTerminal } from './ports/terminal.js';
import type { World } from './world.js';

/** Bounded waits for a port that hangs may outlast a session by this much. */
const LINGERING_MS = 10_000;

/** One process with the real runtime in it, over ports that the scheduler controls. */
export class Host {
  readonly adapters: Adapters;
  readonly runtime;
  readonly terminal;
  wasKilled = false;

  private stoppedAt: number | undefined;

  constructor(private readonly world: World) {
    const model = simulatedModel(world);

    this.terminal = new MemoryTerminal({ embedded: world.random.chance(0.3) });
    this.adapters = {
      ...world.machine,
      clock: simulatedClock(world, (ms) => this.checkTimer(ms)),
      store: simulatedStore(world),
      modelsFor: () => model,
      terminalFor: ({ sessionId }) => simulatedTerminal(world, this.terminal, sessionId),
    };
    this.runtime = createRuntime(this.adapters);
  }

  get hasEnded() {
    return this.wasKilled || this.stoppedAt !== undefined;
  }

  async stop() {
    const { world, runtime } = this;

    world.check(runtime.residentCount === 0, 'nothing stays resident without an editor');

    await runtime.dispose();
    this.stoppedAt = world.scheduler.now;
  }

  kill() {
    this.wasKilled = true;
  }

  private checkTimer(ms: number) {
    const { world, stoppedAt = Infinity } = this;

    world.check(
      world.scheduler.now - stoppedAt <= LINGERING_MS,
      'nothing stays scheduled',
      `a timer of ${ms} ms outlived its process`,
    );
  }
}
