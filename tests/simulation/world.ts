import type { Limits } from '../../src/domain/base/limits.js';
import { FaultyStore } from '../support/faulty-store.js';
import { memoryAdapters } from '../support/memory-adapters.js';
import { Editor } from './editor.js';
import { Faults } from './faults.js';
import { Host } from './host.js';
import { Ledger } from './invariants/ledger.js';
import { simulatedClock } from './ports/clock.js';
import { REPLY_WEIGHTS } from './ports/replies.js';
import { Random } from './random.js';
import { Scheduler } from './scheduler.js';
import type { View } from './view.js';

export const PROJECT = '/project';

/** Small enough for a short run to reach them. */
const TIGHT_LIMITS: Partial<Limits> = {
  residentSessions: 2,
  subscriptionEvents: 3,
  updateQueueItems: 8,
  inboxEntries: 3,
  subagents: 2,
  turnRequests: 4,
  modelRetries: 0,
};

/** The disk always answers here. `ownership/` has a store that misses its deadlines. */
const PATIENT_LIMITS: Partial<Limits> = { storeSeconds: 3600, storeCloseSeconds: 3600 };

/** Everything in one run: the machine, the programs on it, and what has been seen of them. */
export class World {
  readonly random;
  readonly scheduler;
  readonly faults;
  readonly machine;
  readonly store;
  readonly ledger;
  readonly replyWeights;
  readonly violations: string[] = [];
  /** These keep the dead as well, for the final checks. */
  readonly hosts: Host[] = [];
  readonly editors: Editor[] = [];
  readonly views: View[] = [];

  private marks = 0;

  constructor(
    seed: number,
    private readonly print?: (line: string) => void,
  ) {
    this.random = new Random(seed);
    this.scheduler = new Scheduler(this.random, (line) => this.trace(line));
    this.faults = new Faults(this.random, this.scheduler);
    this.machine = memoryAdapters({
      ...PATIENT_LIMITS,
      ...(this.random.chance(0.25) && TIGHT_LIMITS),
      ...(this.random.chance(0.5) && { snapshotBytes: 1 }),
    });
    this.store = new FaultyStore(simulatedClock(this));
    this.ledger = new Ledger(this);
    this.replyWeights = this.random.skew(REPLY_WEIGHTS);

    this.machine.tree.addFolder(PROJECT);
    this.start();
  }

  get host() {
    return this.hosts.at(-1)!;
  }

  get connectedEditors() {
    return this.editors.filter((editor) => editor.state === 'connected');
  }

  /** A word that occurs nowhere else, by which a text can be followed through the system. */
  mark(kind: string) {
    this.marks += 1;

    return `${kind}${this.marks}x`;
  }

  trace(line: string) {
    this.print?.(`${String(this.scheduler.now).padStart(7)} ${line}`);
  }

  /** Never throws, since the code under test would handle that like any failure of a port. */
  check(holds: unknown, invariant: string, details = '') {
    if (holds) return;

    this.violations.push(details ? `${invariant}: ${details}` : invariant);
    this.trace(`BROKEN ${this.violations.at(-1)}`);
  }

  /** Starts a new process, and its editor. */
  start() {
    this.hosts.push(new Host(this));
    this.connect();
  }

  connect() {
    this.editors.push(new Editor(this, this.host));
  }

  /** Ends the process in good order. The next may start before it has let go of its sessions. */
  async shutDown() {
    const { host } = this;

    await Promise.all(
      this.editors.filter((editor) => editor.host === host).map((editor) => editor.disconnect()),
    );
    await host.stop();
  }

  /** Kills every process where it stands. Nothing may be in the middle of running. */
  crash() {
    this.scheduler.dropAll();
    this.store.crash();
    this.ledger.crashed();

    for (const host of this.hosts) host.kill();
    for (const editor of this.editors) editor.kill();

    this.start();
  }
}
