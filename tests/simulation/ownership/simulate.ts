import type { SessionEvent } from '../../../src/domain/base/events/session-event.js';
import { Failure, messageOf } from '../../../src/domain/base/failure.js';
import { PROJECT } from '../../support/core.js';
import { memoryAdapters } from '../../support/memory-adapters.js';
import { Random } from '../random.js';
import { Scheduler } from '../scheduler.js';
import { Database, FATES } from './database.js';
import { Server } from './server.js';

const OPERATIONS = { prompt: 8, load: 4, cancel: 1, close: 1, lapse: 2, pause: 1, outage: 1 };

/** A run of only these must lose no reply. */
const MILD_OPERATIONS = { prompt: 4, outage: 1 };
const MILD_FATES = { stored: 10, refused: 1, answerLost: 1 };

/** Longer than all deadlines and pauses that can follow one another. */
const CALM_MS = 900_000;

/** Two servers and one session, in a database that fails as one behind a network does. */
export class OwnershipRun {
  readonly random;
  readonly scheduler;
  readonly machine;
  readonly database;
  readonly acknowledged: SessionEvent[] = [];
  readonly violations: string[] = [];
  haveFaultsCeased = true;

  private readonly servers;
  private readonly isMild;
  private readonly fates;
  private readonly unanswered = new Set<string>();
  private readonly answeredPrompts: string[] = [];
  private sessionId = '';
  private marks = 0;

  constructor(
    seed: number,
    private readonly print?: (line: string) => void,
  ) {
    const random = (this.random = new Random(seed));

    this.scheduler = new Scheduler(random, (line) => this.trace(line));
    this.machine = memoryAdapters(random.chance(0.5) ? { snapshotBytes: 1 } : {});
    this.machine.tree.addFolder(PROJECT);
    this.machine.configurations.change({ mode: 'yolo' });
    this.database = new Database(this, random.chance(0.7));
    this.isMild = random.chance(0.2);
    this.fates = this.isMild ? MILD_FATES : random.skew(FATES);
    this.servers = [new Server(this, 'A'), new Server(this, 'B')];
  }

  async run() {
    const { random, servers } = this;
    const weights = this.isMild ? MILD_OPERATIONS : random.skew(OPERATIONS);

    void servers[0]!.open({ kind: 'new' }).then(({ sessionId }) => (this.sessionId = sessionId));
    await this.pass(1000);
    this.haveFaultsCeased = false;

    for (let left = 6 + random.below(20); left > 0 && this.violations.length === 0; left -= 1) {
      this.perform(random.weighted(weights), this.isMild ? servers[0]! : random.pick(servers));
      await this.pass(random.pick([0, 1, 30, 300, 2500, 35_000]));
    }

    this.haveFaultsCeased = true;
    await this.pass(CALM_MS);
    await this.end();
  }

  mark(kind: string) {
    return `${kind}${(this.marks += 1)}x`;
  }

  nextFate() {
    return this.haveFaultsCeased ? 'stored' : this.random.weighted<string>(this.fates);
  }

  trace(line: string) {
    this.print?.(`${String(this.scheduler.now).padStart(7)} ${line}`);
  }

  check(holds: unknown, invariant: string, details = '') {
    if (holds) return;

    this.violations.push(`${invariant}: ${details}`);
    this.trace(`BROKEN ${this.violations.at(-1)}`);
  }

  private perform(operation: string, server: Server) {
    const { random, scheduler, database, sessionId } = this;

    this.trace(`${operation} on ${server.name}`);

    if (operation === 'lapse') {
      database.lapse();
    } else if (operation === 'outage') {
      // Outages that ran into one another would be no short one.
      if (this.isMild && database.isDownUntil > 0) return;

      database.isDownUntil = scheduler.now + random.pick([300, 8000, this.isMild ? 0 : 70_000]);
    } else if (operation === 'pause') {
      server.pausedUntil = scheduler.now + random.pick([500, 10_000, 100_000]);
      if (random.chance(0.7)) database.lapse();
    } else if (operation === 'cancel') {
      void server.wait('cancel').then(() => server.connection.cancel(sessionId));
    } else if (operation === 'close') {
      void this.ask(server, 'close', () => server.connection.close(sessionId));
    } else {
      void (operation === 'load' ? this.load(server) : this.prompt(server));
    }
  }

  /** Resolves to the failure's code, if there is one. */
  private async ask(server: Server, what: string, request: () => Promise<unknown>) {
    const label = `${this.mark(what)} on ${server.name}`;

    this.unanswered.add(label);
    await server.wait(label);

    const code = await request().then(
      () => undefined,
      (error: unknown) => {
        const { code, message } = Failure.from(error);

        this.check(code !== 'internal', 'every failure is typed', message);
        this.check(!this.isMild, 'a short outage fails nothing', message);

        return code;
      },
    );

    this.trace(`${label}: ${code ?? 'done'}`);
    this.unanswered.delete(label);

    return code;
  }

  private load(server: Server) {
    return this.ask(server, 'load', () =>
      server.open({ kind: 'existing', sessionId: this.sessionId }),
    );
  }

  private prompt(server: Server) {
    const text = this.mark('said');
    const { signal } = new AbortController();

    return this.ask(server, 'prompt', async () => {
      const end = await server.connection.prompt(this.sessionId, [{ type: 'text', text }], signal);

      if (end.stopReason === 'end_turn') this.answeredPrompts.push(text);
    });
  }

  private async pass(ms: number) {
    const { scheduler } = this;
    let isOver = false;

    scheduler.after(ms, 'time has passed', () => (isOver = true));

    do {
      await scheduler.settle();
      scheduler.step();
    } while (!isOver);

    await scheduler.settle();
  }

  private async finish(request: Promise<string | undefined>) {
    let code: string | undefined = 'no answer';

    void request.then((answer) => (code = answer));
    await this.pass(60_000);
    this.check(code === undefined, 'all works once faults cease', code);
  }

  private async end() {
    const { servers, database } = this;
    const close = (server: Server) =>
      this.finish(this.ask(server, 'close', () => server.connection.close(this.sessionId)));

    this.check(
      this.unanswered.size === 0,
      'every request is answered',
      [...this.unanswered].join(),
    );

    for (const server of servers) await close(server);

    for (const server of servers) {
      await this.finish(this.load(server));
      await this.finish(this.prompt(server));
      await close(server);

      this.check(server.runtime.residentCount === 0, 'nothing stays resident', server.name);
    }

    this.check(this.scheduler.isEmpty, 'nothing stays scheduled');

    for (const event of this.acknowledged) {
      const stored = JSON.stringify(database.records[event.seq! - 1]);
      const isKept =
        event.type === 'snapshot' || stored === JSON.stringify({ ...event, format: 2 });

      this.check(isKept, 'nothing acknowledged is lost', `${event.seq} ${event.type}`);
    }

    const queued = JSON.stringify(database.records.filter(({ type }) => type === 'input_queued'));

    for (const text of this.answeredPrompts) {
      this.check(queued.split(text).length === 2, 'an answered prompt is stored once', text);
    }
  }
}

/** One run, fixed by its seed. Resolves to the invariants that it broke. */
export async function simulateOwnership(seed: number, print?: (line: string) => void) {
  const run = new OwnershipRun(seed, print);
  const onError = (error: unknown) => run.check(false, 'no error goes unhandled', messageOf(error));

  process.on('unhandledRejection', onError);
  await run.run().catch(onError);

  // Rejections are reported only once the event loop turns.
  await new Promise((resolve) => setImmediate(resolve));
  process.off('unhandledRejection', onError);

  return run.violations;
}
