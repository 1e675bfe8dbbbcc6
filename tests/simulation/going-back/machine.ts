import { MemoryFileLocks } from '../../../src/adapters/memory/memory-file-locks.js';
import { MemoryTerminal } from '../../../src/adapters/memory/memory-terminal.js';
import { ScriptedModel } from '../../../src/adapters/memory/scripted-model.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import type { StoredEvent } from '../../../src/domain/base/events/session-event.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import type { SessionHandle } from '../../../src/ports/runtime.js';
import type { SessionLog } from '../../../src/ports/session-store.js';
import { openOn } from '../../support/core.js';
import { memoryAdapters } from '../../support/memory-adapters.js';
import { simulatedClock } from '../ports/clock.js';
import { Random } from '../random.js';
import { Scheduler } from '../scheduler.js';
import { Project } from './project.js';

/** One session over a project. Each write, of a record or a file, waits for the scheduler. */
export class Machine {
  readonly random;
  readonly scheduler;
  readonly project;
  readonly violations: string[] = [];
  readonly records: StoredEvent[] = [];
  readonly requests: ModelRequest[] = [];

  /** Between its checkpoints, nothing can tell a command's changes from the user's. */
  runsCommand = false;
  handle!: SessionHandle;

  private readonly adapters;
  private marks = 0;

  constructor(
    seed: number,
    readonly trace: (line: string) => void = () => {},
  ) {
    this.random = new Random(seed);
    this.scheduler = new Scheduler(this.random, trace);
    this.adapters = memoryAdapters(this.random.chance(0.5) ? { snapshotBytes: 1 } : {});
    this.project = new Project(this.adapters.tree, this.random, (kind) => this.mark(kind));
  }

  mark(kind: string) {
    this.marks += 1;

    return `${kind}${this.marks}x`;
  }

  check(holds: unknown, invariant: string, details = '') {
    if (holds) return;

    this.violations.push(`${invariant}: ${details}`);
    this.trace(`BROKEN ${this.violations.at(-1)}`);
  }

  /** Kills the process where it stands, if there is one, and opens the session in a new one. */
  async restart() {
    const sessionId = this.handle?.opened.sessionId;

    this.scheduler.dropAll();
    this.adapters.store.crash();
    this.runsCommand = false;

    const handle = await openOn(createRuntime(this.newAdapters()), {
      target: sessionId ? { kind: 'existing', sessionId } : { kind: 'new' },
    });

    this.handle = handle;
    void (async () => {
      while (await handle.next());
    })();

    await handle.configure('mode', 'yolo');
    handle.ready();
  }

  /** A crash can fall on either side of it. */
  private async gated<T>(label: string, work: () => Promise<T>) {
    await this.scheduler.gate(label);
    const result = await work();
    await this.scheduler.gate(`${label} is done`);

    return result;
  }

  private watched(log: SessionLog): SessionLog {
    return {
      ...log,
      append: (events, options) =>
        this.gated(`append ${events.map(({ type }) => type).join(', ')}`, async () => {
          await log.append(events, options);

          for (const event of events) {
            this.records.push(event);
            if (event.type === 'tool_called') this.runsCommand = event.card.name === 'run_command';
            if (event.type === 'tool_finished') this.runsCommand = false;
            if (event.type === 'aside') this.trace(event.text);
          }
        }),
    };
  }

  private reply(request: ModelRequest, terminal: MemoryTerminal) {
    const { random, project, scheduler } = this;
    const command = this.mark('run');

    this.requests.push(request);
    if (request.tools.length === 0 || random.chance(0.35)) return this.mark('word').repeat(50);
    if (random.chance(0.5)) return [project.edit()];

    terminal.on(command, async (running) => {
      do {
        await scheduler.gate(`${command} works`);
        this.trace(`    ${project.change()}`);
      } while (random.chance(0.5));

      await scheduler.gate(`${command} ends`);
      running.exit(random.below(2));
    });

    return [{ tool: { name: 'run_command', args: { command } } }];
  }

  private newAdapters() {
    const { store } = this.adapters;
    const locks = new MemoryFileLocks();
    const terminal = new MemoryTerminal();
    const model = new ScriptedModel((request) => this.reply(request, terminal));

    return {
      ...this.adapters,
      clock: simulatedClock(this),
      modelsFor: () => model,
      terminalFor: () => terminal,

      locks: {
        hold: (path, signal, work) =>
          locks.hold(path, signal, () => this.gated(`hold ${path}`, work)),
      },

      store: {
        pages: store.pages.bind(store),
        create: async (...args) => this.watched(await store.create(...args)),

        open: async (...args) => {
          const opened = await store.open(...args);

          return { ...opened, log: this.watched(opened.log) };
        },
      },
    };
  }
}
