import type { ScriptedStep } from '../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { Limits } from '../../../src/domain/base/limits.js';
import { TestClient } from '../../adapters/host/memory-host.js';
import { Network } from '../../adapters/host/network.js';
import { PROJECT } from '../../support/core.js';
import { FaultyStore } from '../../support/faulty-store.js';
import { memoryAdapters } from '../../support/memory-adapters.js';
import { Random } from '../random.js';
import { Scheduler } from '../scheduler.js';
import { Observer } from './observer.js';

const TIGHT_LIMITS: Partial<Limits> = {
  hostBacklogEvents: 4,
  hostInlineResultBytes: 100,
  hostRangeBytes: 2000,
};

const OPERATIONS = { prompt: 6, cancel: 2, race: 2, cut: 2, stall: 1, load: 1, close: 1 };
const CALM_MS = 400_000;

/** Three editors on one session, over links that drop, delay and cut. */
class SharedRun {
  readonly random;
  readonly scheduler;
  readonly adapters;
  readonly network;
  readonly observer;
  readonly clients: TestClient[];

  private sessionId = '';
  private marks = 0;

  constructor(
    seed: number,
    private readonly trace: (line: string) => void,
  ) {
    const random = (this.random = new Random(seed));
    const scheduler = (this.scheduler = new Scheduler(random, trace));

    const clock = {
      now: () => scheduler.now,
      today: () => '2030-01-01',
      schedule: (ms: number, callback: () => void) => scheduler.after(ms, 'timer', callback),
      yield: () => scheduler.gate('yield'),
    };

    const machine = memoryAdapters(random.chance(0.5) ? TIGHT_LIMITS : {});
    const delays = [0, 0, 1, random.pick([40, 300, 900])];

    this.adapters = { ...machine, clock, store: new FaultyStore(clock) };
    this.network = new Network(this.adapters);
    this.network.delay = (arrive) => scheduler.after(random.pick(delays), 'frame', arrive);
    this.observer = new Observer(this.adapters.store);
    this.clients = [1, 2, 3].map(() => this.newClient());

    machine.tree.addFolder(PROJECT);
    machine.model.script = () => this.reply();
  }

  async run() {
    const { random, network, observer } = this;
    const [first, ...others] = this.clients;

    this.ask('new', first!.open());
    await this.pass(20_000);
    this.sessionId = observer.sessionId = first!.sessionId;
    for (const client of others) this.load(client);
    await this.pass(20_000);

    const lossRate = random.pick([0, 0.005, 0.03]);
    const weights = random.skew(OPERATIONS);

    network.fate = ({ to, text }) => {
      const fate = random.chance(lossRate) ? random.pick(['drop', 'cut'] as const) : undefined;

      this.trace(`${fate ?? ''} to ${to} ${text.slice(0, 400)}`);

      return fate;
    };

    for (let left = 5 + random.below(15); left > 0; left -= 1) {
      this.perform(random.weighted(weights), random.pick(this.clients));
      await this.pass(random.pick([0, 1, 20, 100, 1500]));
    }

    network.fate = () => undefined;
    await this.pass(CALM_MS);
    await this.compare();
  }

  /** Faults have ceased: every editor works, and shows what a newcomer is shown. */
  private async compare() {
    const { observer } = this;

    for (const client of this.clients) {
      let outcome = await this.finish(this.prompt(client));

      // It closed the session, or a load failed under it.
      if (outcome === 'unknown_session') {
        await this.finish(client.open(this.sessionId));
        outcome = await this.finish(this.prompt(client));
      }

      observer.check(outcome === 'end_turn', 'all works once faults cease', outcome);
    }

    const newcomer = this.newClient();

    await this.finish(newcomer.open(this.sessionId));
    await observer.checkEnd(this.clients, newcomer, this.network.frames);
  }

  private perform(operation: keyof typeof OPERATIONS, client: TestClient) {
    const { random, scheduler, network, sessionId } = this;
    const { screen } = client;

    this.trace(`${operation} by editor ${this.clients.indexOf(client)}`);

    if (operation === 'prompt') this.ask('prompt', this.prompt(client));
    if (operation === 'cancel') client.cancel();
    if (operation === 'cut') random.pick(network.wires.slice(-4)).cut();
    if (operation === 'load') this.load(client);

    // The first cancel and the next turn may well reach the host before the second cancel does.
    if (operation === 'race') {
      for (const each of this.clients) each.cancel();
      this.ask('prompt', this.prompt(client));
    }

    if (operation === 'close') {
      this.ask('close', client.connection.close(sessionId));
      this.load(client);
    }

    if (operation === 'stall') {
      screen.pause();
      scheduler.after(random.pick([50, 5000]), 'reads again', () => screen.resume());
    }
  }

  private async prompt(client: TestClient) {
    const mark = `input${++this.marks}x`;
    const outcome = await client.prompt(mark);

    this.trace(`${mark} -> ${outcome}`);
    await this.observer.answered(client, mark, outcome);

    return outcome;
  }

  private load(client: TestClient) {
    this.ask('load', client.open(this.sessionId));
  }

  private ask(label: string, request: Promise<unknown>) {
    const entry = { label };

    this.observer.unanswered.add(entry);
    request
      .catch((error) => {
        const { code, message } = Failure.from(error);

        this.observer.check(code !== 'internal', 'every failure is typed', message);
      })
      .finally(() => this.observer.unanswered.delete(entry));
  }

  private newClient() {
    const client = new TestClient(this.adapters, this.network.client());

    client.dialog.onChoice = ({ dialog, reply }) =>
      this.scheduler.after(this.random.pick([0, 300]), 'allows', () =>
        reply.resolve(dialog.options.find(({ kind }) => kind === 'allow_once')!.id),
      );

    return client;
  }

  private async *reply(): AsyncIterable<ScriptedStep> {
    const { random, scheduler } = this;

    for (let left = 1 + random.below(4); left > 0; left -= 1) {
      await scheduler.gate('the model writes', random.pick([0, 10, 600]));
      yield { text: `word${++this.marks}x ` };
    }

    if (random.chance(0.35))
      yield { tool: { name: 'run_command', args: { command: `make target${++this.marks}` } } };
  }

  private async finish<T>(request: Promise<T>) {
    let result: T | undefined;

    void request.then((value) => (result = value));
    await this.pass(60_000);

    return result;
  }

  /** Links keep themselves alive with timers, so the scheduler is never empty. */
  private async pass(ms: number) {
    const { scheduler } = this;
    let isOver = false;

    scheduler.after(ms, 'time is up', () => (isOver = true));

    for (await scheduler.settle(); !isOver; await scheduler.settle()) scheduler.step();
  }
}

/** One run, fixed by its seed. Resolves to the invariants that it broke. */
export async function simulateShared(seed: number, trace: (line: string) => void = () => {}) {
  const run = new SharedRun(seed, trace);

  await run.run();

  return run.observer.violations;
}
