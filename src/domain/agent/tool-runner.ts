import type { Hook } from '../../ports/configuration.js';
import type { IdPort } from '../../ports/ids.js';
import { cancelled } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { ShellCommands } from '../tools/terminal/shell-commands.js';
import type { Caller } from './agent-run.js';
import { type CallResult, skippedCall } from './call-result.js';
import { ROUTES } from './call-route.js';
import type { Confinements } from './confinement.js';
import type { Hooks } from './hooks/hooks.js';
import { MaskCheck } from './mask-check.js';
import type { PlannedCall } from './planned-call.js';
import { type CallDependencies, RunningCall, type SharedByCalls } from './running-call.js';

interface ToolRunnerDependencies extends CallDependencies {
  readonly commands: ShellCommands;
  readonly ids: IdPort;
  /** The user's hooks, and those of the project that are trusted. */
  readonly hooksInUse: () => readonly Hook[];
}

interface RunOptions {
  /** The model, unless it is said. */
  readonly by?: keyof typeof ROUTES;
  /** Calls whose cards exist from before a restart. */
  readonly announcedCallIds?: ReadonlySet<string>;
}

/** Neighbouring reads form one group; everything else runs alone, in order. */
function groupsOf(calls: readonly PlannedCall[], largest: number): PlannedCall[][] {
  const groups: PlannedCall[][] = [];

  for (const call of calls) {
    const last = groups.at(-1);

    if (call.parallel && last?.[0]?.parallel && last.length < largest) last.push(call);
    else groups.push([call]);
  }

  return groups;
}

/** Runs calls so that each is stored before it starts and gets exactly one result. */
export class ToolRunner {
  private readonly shared: SharedByCalls;
  private readonly calls = new Set<RunningCall>();
  /** By call. Each stops that call alone. */
  private readonly stops = new Map<string, AbortController>();
  private confinements?: Confinements;
  private hooks?: Hooks;

  constructor(private readonly dependencies: ToolRunnerDependencies) {
    this.shared = {
      ...dependencies,
      masks: new MaskCheck(dependencies.state, dependencies.redactor),
      confinements: () => this.loadConfinements(),
      hooksFor: (moment) => this.hooksFor(moment),
    };
  }

  /** The calls that have been allowed, and are at work. */
  get begunCallIds(): string[] {
    return [...this.calls].filter(({ hasBegun }) => hasBegun).map(({ callId }) => callId);
  }

  /** Resolves to the results in the calls' order, also when cancelled. Only storing can fail. */
  async run(
    calls: readonly PlannedCall[],
    caller: Caller,
    options: RunOptions = {},
  ): Promise<CallResult[]> {
    const results: CallResult[] = [];

    for (const group of groupsOf(calls, this.dependencies.limits.parallelCalls)) {
      if (caller.whileHeld) await caller.whileHeld();

      const announcements = group
        .filter(({ card }) => !options.announcedCallIds?.has(card.callId))
        .map(({ card }): SessionEvent => ({ type: 'tool_called', card }));

      await caller.recorder.record(announcements, { sync: !caller.signal.aborted });
      results.push(...(await this.runGroup(group, caller, options)));
    }

    return results;
  }

  /** Stops one call, whose caller goes on. False if it does not run. */
  cancel(callId: string): boolean {
    this.stops.get(callId)?.abort(cancelled());

    return this.stops.has(callId);
  }

  /** Undefined unless there is a hook for this moment. Their code is loaded only then. */
  async hooksFor(moment: Hook['on']): Promise<Hooks | undefined> {
    if (!this.dependencies.hooksInUse().some(({ on }) => on === moment)) return undefined;

    const { Hooks } = await import('./hooks/hooks.js');

    return (this.hooks ??= new Hooks({
      ...this.dependencies,
      perform: (call, caller, by) => this.runOne(call, caller, { by }),
    }));
  }

  private async runGroup(
    group: readonly PlannedCall[],
    caller: Caller,
    options: RunOptions,
  ): Promise<CallResult[]> {
    const { recorder, signal } = caller;
    let unfinished = group.length;

    const runs = group.map(async (call) => {
      const { callId } = call.card;
      const own = new AbortController();

      this.stops.set(callId, own);

      const result = await this.runOne(
        call,
        { ...caller, signal: AbortSignal.any([signal, own.signal]) },
        options,
      );

      this.stops.delete(callId);
      unfinished -= 1;

      try {
        await recorder.record([result], { sync: unfinished === 0 && !signal.aborted });
      } catch (error) {
        // The call has run, so its card must end and say how.
        recorder.emit(result);
        throw error;
      }

      return result;
    });

    await Promise.allSettled(runs);

    return Promise.all(runs);
  }

  private async runOne(
    planned: PlannedCall,
    caller: Caller,
    { by = 'model', announcedCallIds }: RunOptions,
  ): Promise<CallResult> {
    const { callId } = planned.card;
    if (caller.signal.aborted) return skippedCall(callId);

    const route = { ...ROUTES[by], wasAnnounced: announcedCallIds?.has(callId) ?? false };
    const call = new RunningCall(planned, caller, route, this.shared);

    this.calls.add(call);

    return call.run().finally(() => this.calls.delete(call));
  }

  private async loadConfinements(): Promise<Confinements> {
    const { gate, state } = this.dependencies;
    const { Confinements } = await import('./confinement.js');

    return (this.confinements ??= new Confinements({ gate, mode: () => state.settings.mode }));
  }
}
