import { checkedStore } from '../../../src/adapters/library/checked-store.js';
import { MemoryTerminal } from '../../../src/adapters/memory/memory-terminal.js';
import { ScriptedModel, type ScriptedStep } from '../../../src/adapters/memory/scripted-model.js';
import { attachmentFactory } from '../../../src/composition/attachment-container.js';
import { linkSourceOf } from '../../../src/composition/client-container.js';
import { createRuntime } from '../../../src/composition/root-container.js';
import { Connection } from '../../../src/domain/view/connection.js';
import type { ClockPort } from '../../../src/ports/clock.js';
import type { OpenTarget, SessionHandle } from '../../../src/ports/runtime.js';
import { PROJECT } from '../../support/core.js';
import { MemoryDialog } from '../../support/memory-dialog.js';
import { MemoryUpdateSink } from '../../support/memory-update-sink.js';
import type { OwnershipRun } from './simulate.js';

const CAPABILITIES = {
  terminal: false,
  displayTerminal: true,
  notices: true,
  compaction: true,
  subagents: true,
};

/** Far less than any of the waits that an orderly close may take. */
const AT_ONCE_MS = 50;

/** One process, with the real runtime and one editor. While it is paused, nothing of it runs. */
export class Server {
  readonly runtime;
  readonly connection;
  readonly terminal = new MemoryTerminal();
  readonly clock: ClockPort;
  pausedUntil = 0;

  private claim: AbortController | undefined;
  /** How many commands had been started when the latest claim was granted. */
  private earlierCommands = 0;

  constructor(
    private readonly run: OwnershipRun,
    readonly name: string,
  ) {
    const model = new ScriptedModel(() => this.reply());

    this.clock = {
      now: () => run.scheduler.now,
      today: () => '2030-01-01',
      yield: () => this.wait('yield'),
      schedule: (ms, callback) => this.after(ms, `timer of ${ms} ms`, callback),
    };

    const adapters = {
      ...run.machine,
      clock: this.clock,
      store: checkedStore(run.database.linkFor(this)),
      modelsFor: () => model,
      terminalFor: () => this.terminal,
    };
    const attach = attachmentFactory(adapters, linkSourceOf(adapters));

    this.runtime = createRuntime(adapters, run.random.pick(['abort', 'finish'] as const));
    this.connection = new Connection({
      runtime: this.runtime,
      client: { id: name, environment: {}, services: () => ({}) },
      view: () => ({
        sink: new MemoryUpdateSink(),
        dialog: new MemoryDialog(),
        capabilities: CAPABILITIES,
      }),
      createAttachment: (handle, ...rest) => attach(this.watched(handle), ...rest),
    });
  }

  open(target: OpenTarget) {
    return this.connection.open(
      { target, cwd: PROJECT, additionalDirectories: [], mcpServers: [] },
      { replay: true, announced: Promise.resolve(), signal: new AbortController().signal },
    );
  }

  /** Resolves once the scheduler chooses, and this process runs. */
  wait(label: string, ms = this.run.random.pick([0, 0, 1, 20])) {
    return new Promise<void>((resolve) => this.after(ms, label, resolve));
  }

  own(claim: AbortController) {
    this.claim = claim;
    this.earlierCommands = this.terminal.commands.length;
  }

  /** The process is told that a claim of its own has lapsed. */
  lose(claim: AbortController) {
    const { run, terminal } = this;
    const started = claim === this.claim ? terminal.commands.slice(this.earlierCommands) : [];

    run.trace(`    ${this.name} has lost the session`);
    claim.abort();

    void this.wait('a look at the commands', AT_ONCE_MS).then(() => {
      const running = started.find(({ isRunning }) => isRunning);

      run.check(!running, 'a former owner ends its commands at once', running?.command);
    });
  }

  private after(ms: number, label: string, callback: () => void) {
    const { scheduler } = this.run;

    const due = () => {
      if (scheduler.now >= this.pausedUntil) callback();
      else unschedule = scheduler.after(this.pausedUntil - scheduler.now, 'a pause', due);
    };

    let unschedule = scheduler.after(ms, `${this.name}: ${label}`, due);

    return () => unschedule();
  }

  private requireOwned(what: string) {
    this.run.check(!this.claim?.signal.aborted, 'a former owner starts nothing', what);
  }

  private command(background: boolean): ScriptedStep {
    const command = this.run.mark('run');

    this.terminal.on(command, (running) => {
      this.requireOwned(command);
      void this.wait(`${command} ends`, this.run.random.pick([0, 300, 20_000])).then(() => {
        if (running.isRunning) running.exit();
      });
    });

    return { tool: { name: 'run_command', args: { command, background } } };
  }

  private async *reply(): AsyncIterable<ScriptedStep> {
    const { random, haveFaultsCeased } = this.run;

    this.requireOwned('a request to the model');

    for (let left = 1 + random.below(2); left > 0; left -= 1) {
      await this.wait('the model', random.pick([0, 20, 700]));
      yield { text: `${this.run.mark('word')} ` };
    }

    if (haveFaultsCeased || random.chance(0.55)) return;

    const background = random.chance(0.5);

    yield random.chance(0.7)
      ? this.command(background)
      : { tool: { name: 'delegate', args: { task: this.run.mark('task'), background } } };
  }

  /** Whatever a client is given with a `seq` has been acknowledged. */
  private watched(handle: SessionHandle) {
    const next = handle.next.bind(handle);

    handle.next = async () => {
      const events = await next();

      this.run.acknowledged.push(...(events ?? []).filter(({ seq }) => seq !== undefined));

      return events;
    };

    return handle;
  }
}
