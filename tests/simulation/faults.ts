import type { Random } from './random.js';
import type { Scheduler } from './scheduler.js';

const PORTS = ['store', 'sink', 'model', 'terminal', 'dialog'] as const;
export type Port = (typeof PORTS)[number];

/** Chosen to fall on both sides of the core's deadlines. */
const STALLS_MS = [200, 600, 1500, 3000, 6000, 40_000, 130_000];
const USUAL_MS = [0, 0, 0, 0, 1, 20];

/** How the ports behave in one run: which are instant, which stall and which fail. */
export class Faults {
  /** Faults have ceased, and the model brings its work to an end. */
  haveCeased = false;
  /** The ports that have stalled, and those that have failed. */
  readonly stalled = new Set<Port>();
  readonly failed = new Set<Port>();

  private readonly habits;
  /** A full disk stays full for a while. */
  private storeFailuresLeft = 0;

  constructor(
    private readonly random: Random,
    private readonly scheduler: Scheduler,
  ) {
    const habit = (port: Port) => ({
      instant: random.pick([0, 0.5, 0.9]),
      stall: random.pick(port === 'store' || port === 'sink' ? [0, 0, 0, 0.03] : [0, 0.1, 0.3]),
      failure: random.pick(
        { store: [0, 0, 0, 0.02, 0.1], sink: [0, 0, 0, 0.02] }[port as string] ?? [0, 0.05, 0.3],
      ),
    });

    this.habits = new Map(PORTS.map((port) => [port, habit(port)]));
  }

  /** The time that a port takes over one step. */
  pause(port: Port, label: string): Promise<void> {
    const { random, scheduler } = this;
    const { instant, stall } = this.habits.get(port)!;

    if (!this.haveCeased && random.chance(stall)) {
      this.stalled.add(port);

      return scheduler.gate(`${port}: ${label}, after a stall`, random.pick(STALLS_MS));
    }

    if (random.chance(instant)) return Promise.resolve();

    return scheduler.gate(`${port}: ${label}`, random.pick(USUAL_MS));
  }

  fails(port: Port) {
    if (this.haveCeased) return false;
    if (port === 'store' && this.storeFailuresLeft-- > 0) return true;

    const fails = this.random.chance(this.habits.get(port)!.failure);

    if (fails) this.failed.add(port);
    if (fails && port === 'store') this.storeFailuresLeft = this.random.pick([0, 0, 0, 3, 12]);

    return fails;
  }
}
