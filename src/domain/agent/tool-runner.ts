import type { ClockPort } from '../../ports/clock.js';
import type { Hook } from '../../ports/configuration.js';
import type { IdPort } from '../../ports/ids.js';
import { abortable, cancelled, waitAtMost } from '../base/async.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { MASK, type Redactor } from '../base/text/redactor.js';
import type { Access, CallPermissions, CommandAccess } from '../permissions/access.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import type { KeptOutputs } from '../tools/kept-output.js';
import type { ShellCommands } from '../tools/terminal/shell-commands.js';
import type { Action, CommandPlace, ToolContext, ToolResult } from '../tools/tool.js';
import { fitContent } from '../workspace/fit-images.js';
import { sandboxObstacle } from '../workspace/workspace.js';
import { type Caller, fittingFor } from './agent-run.js';
import type { AgentState } from './agent-state.js';
import {
  type CallResult,
  cancelledCall,
  failedCall,
  finishedCall,
  skippedCall,
  withinBounds,
} from './call-result.js';
import { type AfterRun, Checkpoints, coverageFor } from './checkpoints.js';
import type { Confinements } from './confinement.js';
import type { Hooks } from './hooks/hooks.js';
import type { PendingInteractions } from './pending-interactions.js';
import type { PlannedCall } from './planned-call.js';
import type { SessionState } from './session-state.js';

interface ToolRunnerDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly gate: PermissionGate;
  readonly interactions: PendingInteractions;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
  readonly outputs: KeptOutputs;
  readonly commands: ShellCommands;
  readonly ids: IdPort;
  /** The user's hooks, and those of the project that are trusted. */
  readonly hooksInUse: () => readonly Hook[];
}

/** Which steps of the route a call takes. */
interface Route {
  /**
   * Whether it must pass guards, rules and the user. What is `preapproved` is judged only where
   * `auto` cannot confine it, so that it is no way round the sandbox.
   */
  readonly permission: 'needed' | 'preapproved' | 'none';
  /** Whether `auto` puts its command in the sandbox. */
  readonly confined: boolean;
  /** Whether a checkpoint records what it changes. */
  readonly undoable: boolean;
  /** The tool that rules and the policy take it for, whatever its card says. */
  readonly tool?: string;
}

/** By who makes the call. */
const ROUTES = {
  model: { permission: 'needed', confined: true, undoable: true },
  berth: { permission: 'none', confined: true, undoable: true },
  // A `!command`, typed by the user or sent by a program that embeds Berth.
  user: { permission: 'none', confined: false, undoable: false, tool: 'run_command' },
  program: { permission: 'needed', confined: false, undoable: false, tool: 'run_command' },
  hook: { permission: 'preapproved', confined: true, undoable: true, tool: 'run_command' },
  // A `before_tool` hook is there to look, and may run before every read.
  guard: { permission: 'preapproved', confined: true, undoable: false, tool: 'run_command' },
} satisfies Record<string, Route>;

interface RunOptions {
  /** The model, unless it is said. */
  readonly by?: keyof typeof ROUTES;
  /** Calls whose cards exist from before a restart. */
  readonly announcedCallIds?: ReadonlySet<string>;
}

/** How far one call has come. */
interface Life {
  isOpen: boolean;
  /** Its end takes away the questions that are still open. */
  onEnd?: AbortController;
  /** Its job has returned, but what that started only ends with this. */
  lingering?: Promise<unknown>;
  isCheckpointing?: boolean;
}

/** How much longer a cancelled call waits for the record of what it changed. */
const CHECKPOINT_GRACE_MS = 1000;

const ALLOW_EVERYTHING: CallPermissions = {
  precheck: () => Promise.resolve(),
  authorize: () => Promise.resolve(),
  hiddenBelow: () => Promise.resolve(() => false),
  secretsBelow: () => Promise.resolve(undefined),
};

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

function masksIn(text: string): number {
  return text.split(MASK).length - 1;
}

/** The steps that the runner puts before a tool's own job. Each throws to refuse. */
interface Checks extends Pick<CallPermissions, 'precheck' | 'authorize'> {
  masks(accesses: readonly Access[]): void;
  place(action: Action<unknown>): Promise<CommandPlace | undefined>;
  guards(action: Action<unknown>): Promise<void>;
  checkpoint(action: Action<unknown>): Promise<AfterRun | undefined>;
  /** Tells the sandbox of what was allowed to make protected files. */
  excuse(accesses: readonly Access[]): Promise<AfterRun> | undefined;
}

/**
 * The one route of all that a tool does: mask check, guards, rules, prepare, permission, checkpoint,
 * sandbox, run. The permission gate applies the rules, and is what asks the user.
 */
export async function perform<Result>(action: Action<Result>, checks: Checks): Promise<Result> {
  if (!action.checksMasksItself) checks.masks(action.accesses);

  await checks.guards(action);

  // Settled before it is judged, so that what is allowed as confined also runs confined.
  const place = await checks.place(action);

  const accesses = action.accesses.map((access) =>
    access.type === 'command' && place?.isConfined ? { ...access, confined: true } : access,
  );

  // Nothing is looked at, and nobody is asked, for a call that is going to be refused.
  // A lone access with nothing to prepare is refused as early by `authorize`.
  if ('prepare' in action || accesses.length > 1) {
    for (const access of accesses) await checks.precheck(access);
  }

  const prepared = 'prepare' in action ? await action.prepare() : action;

  for (const access of accesses) await checks.authorize(access, prepared.preview?.(access));

  const afterRun = await checks.checkpoint(action);
  const endExcuse = await checks.excuse(accesses);

  try {
    return await prepared.run(place);
  } finally {
    await endExcuse?.();
    await afterRun?.();
  }
}

/** Runs calls so that each is stored before it starts and gets exactly one result. */
export class ToolRunner {
  /** The last record that was stored before this process opened the session. */
  private readonly loaded: number;
  private readonly checkpoints = new Checkpoints();
  /** By call. Each stops that call alone. */
  private readonly running = new Map<string, AbortController>();
  private readonly begun = new Set<string>();
  private confinements?: Confinements;
  private hooks?: Hooks;

  constructor(private readonly dependencies: ToolRunnerDependencies) {
    this.loaded = dependencies.state.history.watermark;
  }

  /** The calls that have been allowed, and are at work. */
  get begunCallIds(): string[] {
    return [...this.begun];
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
    this.running.get(callId)?.abort(cancelled());

    return this.running.has(callId);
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

      this.running.set(callId, own);

      const result = await this.runOne(
        call,
        { ...caller, signal: AbortSignal.any([signal, own.signal]) },
        options,
      );

      this.running.delete(callId);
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
    call: PlannedCall,
    caller: Caller,
    options: RunOptions,
  ): Promise<CallResult> {
    const { clock, limits, redactor } = this.dependencies;
    const { callId } = call.card;
    const { learnSecrets } = caller.client.workspace;
    if (caller.signal.aborted) return skippedCall(callId);

    const life: Life = { isOpen: true };
    const { context, checks, permissions } = this.open(call, caller, options, life);

    let reported: CallResult | undefined;

    // A tool that is denied altogether does not even see its arguments.
    const work = checks.precheck({ type: 'internal' }).then(async () => {
      if (learnSecrets) await abortable(learnSecrets(), caller.signal);
      caller.signal.throwIfAborted();

      const action = call.action(context);

      // An ask rule holds also for a tool that declares no access.
      if (action.accesses.length === 0) await permissions.authorize({ type: 'internal' });

      let result = await this.withFittedImages(await perform(action, checks), caller);

      const hooks = result.written !== undefined && (await this.hooksFor('after_edit'));
      if (hooks) result = await hooks.afterEdit(call, result, caller, context);

      // Masked before it is cut, which could leave half of a secret.
      reported = finishedCall(callId, await withinBounds(redactor.data(result), context), limits);

      return reported;
    });

    try {
      return await abortable(work, caller.signal);
    } catch (error) {
      if (!isAborted(caller)) return failedCall(callId, error, limits);

      caller.leftovers.add(work);
      await waitAtMost(clock, limits.cancelGraceSeconds * 1000, work);
      if (life.isCheckpointing) await waitAtMost(clock, CHECKPOINT_GRACE_MS, work);

      return reported?.status === 'completed' ? reported : cancelledCall(callId, reported);
    } finally {
      life.isOpen = false;
      this.begun.delete(callId);
      life.onEnd?.abort(cancelled());
    }
  }

  private async placeFor(command: CommandAccess, context: ToolContext): Promise<CommandPlace> {
    const { gate, state } = this.dependencies;
    const { Confinements } = await import('./confinement.js');

    this.confinements ??= new Confinements({ gate, mode: () => state.settings.mode });

    return this.confinements.placeFor(command, context);
  }

  private async withFittedImages(
    result: ToolResult,
    { client, signal }: Caller,
  ): Promise<ToolResult> {
    const { state, limits } = this.dependencies;
    const isImage = (part: { readonly type: string }): boolean => part.type === 'image';
    if (typeof result.content === 'string' || !result.content.some(isImage)) return result;

    const content = await fitContent(
      result.content,
      fittingFor(client, state.settings, limits, signal),
    );
    const display = result.display
      ?.filter((item) => !isImage(item))
      .concat(content.filter(isImage));

    return { ...result, content, display };
  }

  /** Where nothing was ever masked, the word is only a word. */
  private checkUnmasked(text: string, replaced = ''): void {
    const { state, redactor } = this.dependencies;
    if (!text.includes(MASK) || masksIn(text) <= masksIn(replaced)) return;

    // An earlier process may have masked what the model knows from then, or from a summary of it.
    const knowsMask = ({ conversation }: AgentState): boolean => {
      const { prompt, items } = conversation.save();
      const earlier = items.filter(({ seq, kind }) => seq <= this.loaded || kind === 'summary');

      return JSON.stringify([this.loaded >= (prompt?.seq ?? 0) && prompt, earlier]).includes(MASK);
    };

    if (!redactor.hasMasked && !state.agents.some(knowsMask)) return;

    throw new Failure(
      'masked_text',
      `Nothing was done: ${MASK} stands for a secret, also where you wrote its value. Refer to the variable that holds it, or edit only the text around it.`,
    );
  }

  /** What one call may use, and what it is checked by. */
  private open(
    call: PlannedCall,
    caller: Caller,
    { by = 'model', announcedCallIds }: RunOptions,
    life: Life,
  ): { context: ToolContext; checks: Checks; permissions: CallPermissions } {
    const { state, gate, interactions, clock, limits, redactor, outputs } = this.dependencies;
    const { card, arguments: given } = call;
    const { agent, client, recorder, signal, leftovers } = caller;
    const { workspace, clientId } = client;
    const { callId } = card;
    const { permission, confined, undoable, tool: toolName = card.name }: Route = ROUTES[by];
    const passedHooks = new Set<string>();
    let hasBegun = false;

    const progress: ToolContext['progress'] = (update) => {
      if (life.isOpen) recorder.emit({ type: 'tool_progress', callId, progress: update });
    };

    const untilEnd = (): AbortSignal =>
      hasBegun && life.isOpen
        ? AbortSignal.any([signal, (life.onEnd ??= new AbortController()).signal])
        : signal;

    const ask: ToolContext['ask'] = (request, until = untilEnd()) => {
      const begun = hasBegun ? 'running' : undefined;
      const stage = life.isOpen ? begun : 'ended';

      const answer = interactions.ask(
        { card, request, stage, agentId: agent.id, clientId, recorder },
        until,
      );

      // A token may be renewed while the question is open.
      return workspace.learnSecrets ? answer.finally(workspace.learnSecrets) : answer;
    };

    const permissions =
      permission === 'none'
        ? ALLOW_EVERYTHING
        : gate.forCall({
            toolName,
            workspace,
            mode: () => state.settings.mode,
            signal,
            firstUncovered: coverageFor(() => context),
            knowsOfAuto: () => state.knowsOfAuto,
            ask,
          });

    const checks: Checks = {
      masks: (accesses) => {
        const onlyReads = accesses.every(({ type }) => type === 'read');
        if (permission === 'needed' && !onlyReads) this.checkUnmasked(given);
      },

      guards: async ({ accesses, handsOn }) => {
        if (permission !== 'needed' || call.cannotRun || handsOn) return;

        const hooks = await this.hooksFor('before_tool');
        if (!hooks) return;

        // No hook hears of a call that is refused anyway.
        for (const access of accesses) await permissions.precheck(access);

        await hooks.beforeTool({ toolName, input: given, accesses }, passedHooks, caller);
      },

      precheck: async (access) => {
        if (permission === 'needed') await permissions.precheck(access);
      },

      authorize: async (access, preview) => {
        const lacksSandbox =
          state.settings.mode === 'auto' && access.type === 'command' && !access.confined;

        if (permission === 'needed' || lacksSandbox) await permissions.authorize(access, preview);

        // With its question left open in the log, the next load would run the call again.
        if (access.type !== 'read' && announcedCallIds?.has(callId)) {
          await recorder.record(state.looseEnds.voidedQuestion(callId), { sync: true });
        }

        signal.throwIfAborted();

        // A read changes nothing and is over at once, so it is neither shown nor a reason not to resume.
        if (access.type === 'read') return;

        hasBegun = true;
        if (life.isOpen) this.begun.add(callId);
        progress({ running: true });
      },

      place: async ({ accesses }) => {
        const command = accesses.find((access) => access.type === 'command');
        const { mode } = state.settings;
        if (!command) return undefined;

        if (mode === 'auto') {
          return this.placeFor(confined ? command : { ...command, unsandboxed: true }, context);
        }

        // Nobody is asked about a hook, which may run what the model wrote in `auto`.
        const staysConfined =
          permission === 'preapproved' &&
          state.hasWorkedInAuto &&
          mode !== 'yolo' &&
          !(await sandboxObstacle(workspace, signal));

        return staysConfined ? this.placeFor(command, context) : undefined;
      },

      excuse: (accesses) => {
        if (accesses.some((access) => access.type === 'command' && !access.confined)) {
          return workspace.sandbox?.excuse();
        }

        const paths = accesses.flatMap((access) => (access.type === 'edit' ? access.path : []));

        return paths.length > 0 ? workspace.sandbox?.excuse(paths) : undefined;
      },

      checkpoint: async (action) => {
        const afterRun =
          undoable && (await this.checkpoints.beforeRun(action, context, permissions));
        if (!afterRun) return undefined;

        if (signal.aborted) {
          await afterRun();
          signal.throwIfAborted();
        }

        return async () => {
          life.isCheckpointing = !life.lingering;

          if (life.lingering) leftovers.add(life.lingering.then(afterRun, afterRun));
          else await afterRun();

          life.isCheckpointing = false;
        };
      },
    };

    const context: ToolContext = {
      sessionId: this.dependencies.sessionId,
      callId,
      agentId: agent.id,
      clientId,
      budgetIds: state.budgets.idsOf(agent.id),
      workspace,
      signal,
      clock,
      limits,
      recorder,
      redactor,
      outputs,
      encodings: state.encodings,
      fileRules: permissions,
      perform: (action) => perform(action, checks),
      passages: () => agent.conversation.passages(),
      checkUnmasked: (text, replaced) => this.checkUnmasked(text, replaced),
      lingers: (until) => {
        life.lingering = until;
      },
      progress,
      ask,
    };

    return { context, checks, permissions };
  }
}

/** A function, because the compiler takes `aborted` for unchanged across an `await`. */
function isAborted({ signal }: Caller): boolean {
  return signal.aborted;
}
