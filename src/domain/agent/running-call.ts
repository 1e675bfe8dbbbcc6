import type { ClockPort } from '../../ports/clock.js';
import type { Hook } from '../../ports/configuration.js';
import { abortable, cancelled, waitAtMost } from '../base/async.js';
import type { Display, ToolProgress } from '../base/events/cards.js';
import type { Answer, InteractionRequest } from '../base/events/interactions.js';
import type { Limits } from '../base/limits.js';
import type { Redactor } from '../base/text/redactor.js';
import type { Access, CallPermissions } from '../permissions/access.js';
import type { PermissionGate } from '../permissions/permission-gate.js';
import type { KeptOutputs } from '../tools/kept-output.js';
import type { Action, CommandPlace, ToolContext, ToolResult } from '../tools/tool.js';
import { fitContent } from '../workspace/fit-images.js';
import { sandboxObstacle } from '../workspace/workspace.js';
import { type Caller, fittingFor } from './agent-run.js';
import {
  type CallResult,
  cancelledCall,
  failedCall,
  finishedCall,
  withinBounds,
} from './call-result.js';
import { perform, type Route, type Steps } from './call-route.js';
import { type AfterRun, type Checkpoints, coverageFor } from './checkpoints.js';
import type { Confinements } from './confinement.js';
import type { Hooks } from './hooks/hooks.js';
import type { MaskCheck } from './mask-check.js';
import type { PendingInteractions } from './pending-interactions.js';
import type { PlannedCall } from './planned-call.js';
import type { SessionState } from './session-state.js';

/** The parts of a session that a call works with. */
export interface CallDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly gate: PermissionGate;
  readonly interactions: PendingInteractions;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
  readonly outputs: KeptOutputs;
  readonly checkpoints: Checkpoints;
}

/** With the steps that keep state from one call to the next. */
export interface SharedByCalls extends CallDependencies {
  readonly masks: MaskCheck;
  readonly confinements: () => Promise<Confinements>;
  readonly hooksFor: (moment: Hook['on']) => Promise<Hooks | undefined>;
}

/** How much longer a cancelled call waits for the record of what it changed. */
const CHECKPOINT_GRACE_MS = 1000;

const ALLOW_EVERYTHING: CallPermissions = {
  precheck: () => Promise.resolve(),
  authorize: () => Promise.resolve(),
  hiddenBelow: () => Promise.resolve(() => false),
  secretsBelow: () => Promise.resolve(undefined),
};

/** One call on its route, from its first check to its result. */
export class RunningCall implements Steps {
  /** It has been allowed, and is at work. */
  hasBegun = false;

  private readonly permissions: CallPermissions;
  private readonly context: ToolContext;
  private readonly passedHooks = new Set<string>();
  private hasEnded = false;
  /** Takes away the questions that are still open at its end. */
  private questions?: AbortController;
  /** Its job has returned, but what that started only ends with this. */
  private lingering?: Promise<unknown>;
  private isCheckpointing = false;
  /** A call that is cancelled may still get this far. */
  private reported?: CallResult;

  /** `wasAnnounced`: its card, and perhaps a question, are from before a restart. */
  constructor(
    private readonly call: PlannedCall,
    private readonly caller: Caller,
    private readonly route: Route & { readonly wasAnnounced: boolean },
    private readonly shared: SharedByCalls,
  ) {
    this.permissions = route.permission === 'none' ? ALLOW_EVERYTHING : this.createPermissions();
    this.context = this.createContext();
  }

  get callId(): string {
    return this.call.card.callId;
  }

  /** It never rejects. A cancelled call has a moment to report, and then cleans up by itself. */
  async run(): Promise<CallResult> {
    const { clock, limits } = this.shared;
    const { signal, leftovers } = this.caller;
    const work = this.work();

    try {
      return await abortable(work, signal);
    } catch (error) {
      if (!signal.aborted) return failedCall(this.callId, error, this.shared);

      leftovers.add(work);
      await waitAtMost(clock, limits.cancelGraceSeconds * 1000, work);
      if (this.isCheckpointing) await waitAtMost(clock, CHECKPOINT_GRACE_MS, work);

      const { reported } = this;

      return reported?.status === 'completed' ? reported : cancelledCall(this.callId, reported);
    } finally {
      this.hasEnded = true;
      this.questions?.abort(cancelled());
    }
  }

  masks(accesses: readonly Access[]): void {
    const onlyReads = accesses.every(({ type }) => type === 'read');

    if (this.needsPermission && !onlyReads) this.shared.masks.check(this.call.arguments);
  }

  async guards({ accesses, handsOn }: Action<unknown>): Promise<void> {
    const { call, caller, toolName, passedHooks } = this;
    if (!this.needsPermission || call.cannotRun || handsOn) return;

    const hooks = await this.shared.hooksFor('before_tool');
    if (!hooks) return;

    // No hook hears of a call that is refused anyway.
    for (const access of accesses) await this.precheck(access);

    await hooks.beforeTool({ toolName, input: call.arguments, accesses }, passedHooks, caller);
  }

  async place({ accesses }: Action<unknown>): Promise<CommandPlace | undefined> {
    const command = accesses.find((access) => access.type === 'command');
    if (!command || !(this.isInAuto || (await this.staysConfined()))) return undefined;

    const wanted = this.route.confined ? command : { ...command, unsandboxed: true };

    return (await this.shared.confinements()).placeFor(wanted, this.context);
  }

  async precheck(access: Access): Promise<void> {
    if (this.needsPermission) await this.permissions.precheck(access);
  }

  async authorize(access: Access, preview?: readonly Display[]): Promise<void> {
    const { recorder, signal } = this.caller;
    const lacksSandbox = this.isInAuto && access.type === 'command' && !access.confined;

    if (this.needsPermission || lacksSandbox) await this.permissions.authorize(access, preview);

    // With its question left open in the log, the next load would run the call again.
    if (access.type !== 'read' && this.route.wasAnnounced) {
      await recorder.record(this.shared.state.looseEnds.voidedQuestion(this.callId), {
        sync: true,
      });
    }

    signal.throwIfAborted();

    // A read changes nothing and is over at once, so it is neither shown nor a reason not to resume.
    if (access.type === 'read') return;

    this.hasBegun = true;
    this.progress({ running: true });
  }

  async checkpoint(action: Action<unknown>): Promise<AfterRun | undefined> {
    const { signal, leftovers } = this.caller;
    if (!this.route.undoable) return undefined;

    const afterRun = await this.shared.checkpoints.beforeRun(
      action,
      this.context,
      this.permissions,
    );
    if (!afterRun) return undefined;

    if (signal.aborted) {
      await afterRun();
      signal.throwIfAborted();
    }

    return async () => {
      this.isCheckpointing = !this.lingering;

      if (this.lingering) leftovers.add(this.lingering.then(afterRun, afterRun));
      else await afterRun();

      this.isCheckpointing = false;
    };
  }

  excuse(accesses: readonly Access[]): Promise<AfterRun> | undefined {
    const { sandbox } = this.context.workspace;
    const runsOutside = accesses.some((access) => access.type === 'command' && !access.confined);
    if (runsOutside) return sandbox?.excuse();

    const paths = accesses.flatMap((access) => (access.type === 'edit' ? access.path : []));

    return paths.length > 0 ? sandbox?.excuse(paths) : undefined;
  }

  private get toolName(): string {
    return this.route.tool ?? this.call.card.name;
  }

  private get needsPermission(): boolean {
    return this.route.permission === 'needed';
  }

  private get isInAuto(): boolean {
    return this.shared.state.settings.mode === 'auto';
  }

  /** Nobody is asked about a hook, which may run what the model wrote in `auto`. */
  private async staysConfined(): Promise<boolean> {
    const { hasWorkedInAuto, settings } = this.shared.state;
    const { workspace, signal } = this.context;

    return (
      this.route.permission === 'preapproved' &&
      hasWorkedInAuto &&
      settings.mode !== 'yolo' &&
      !(await sandboxObstacle(workspace, signal))
    );
  }

  private async work(): Promise<CallResult> {
    const { call, caller, context } = this;
    const { workspace, signal, redactor, limits } = context;

    // A tool that is denied altogether does not even see its arguments.
    await this.precheck({ type: 'internal' });
    if (workspace.learnSecrets) await abortable(workspace.learnSecrets(), signal);
    signal.throwIfAborted();

    const action = call.action(context);

    // An ask rule holds also for a tool that declares no access.
    if (action.accesses.length === 0) await this.permissions.authorize({ type: 'internal' });

    let result = await this.withFittedImages(await perform(action, this));

    const hooks = result.written !== undefined && (await this.shared.hooksFor('after_edit'));
    if (hooks) result = await hooks.afterEdit(call, result, caller, context);

    // Masked before it is cut, which could leave half of a secret.
    result = await withinBounds(redactor.data(result), context);

    return (this.reported = finishedCall(this.callId, result, limits));
  }

  private async withFittedImages(result: ToolResult): Promise<ToolResult> {
    const { state, limits } = this.shared;
    const { client, signal } = this.caller;
    const isImage = (part: { readonly type: string }): boolean => part.type === 'image';
    if (typeof result.content === 'string' || !result.content.some(isImage)) return result;

    const fitting = fittingFor(client, state.settings, limits, signal);
    const content = await fitContent(result.content, fitting);
    const others = result.display?.filter((item) => !isImage(item));

    return { ...result, content, display: others?.concat(content.filter(isImage)) };
  }

  private progress(progress: ToolProgress): void {
    const { callId, caller } = this;

    if (!this.hasEnded) caller.recorder.emit({ type: 'tool_progress', callId, progress });
  }

  private ask(request: InteractionRequest, until = this.untilEnd()): Promise<Answer> {
    const { agent, client, recorder } = this.caller;
    const { clientId, workspace } = client;
    const begun = this.hasBegun ? 'running' : undefined;
    const stage = this.hasEnded ? 'ended' : begun;

    const answer = this.shared.interactions.ask(
      { card: this.call.card, request, stage, agentId: agent.id, clientId, recorder },
      until,
    );

    // A token may be renewed while the question is open.
    return workspace.learnSecrets ? answer.finally(workspace.learnSecrets) : answer;
  }

  private untilEnd(): AbortSignal {
    const { signal } = this.caller;
    if (!this.hasBegun || this.hasEnded) return signal;

    return AbortSignal.any([signal, (this.questions ??= new AbortController()).signal]);
  }

  private createPermissions(): CallPermissions {
    const { state, gate } = this.shared;

    return gate.forCall({
      toolName: this.toolName,
      workspace: this.caller.client.workspace,
      mode: () => state.settings.mode,
      signal: this.caller.signal,
      firstUncovered: coverageFor(() => this.context),
      knowsOfAuto: () => state.knowsOfAuto,
      ask: (request) => this.ask(request),
    });
  }

  private createContext(): ToolContext {
    const { sessionId, state, clock, limits, redactor, outputs, masks } = this.shared;
    const { agent, client, recorder, signal } = this.caller;

    return {
      sessionId,
      callId: this.callId,
      agentId: agent.id,
      clientId: client.clientId,
      budgetIds: state.budgets.idsOf(agent.id),
      workspace: client.workspace,
      signal,
      clock,
      limits,
      recorder,
      redactor,
      outputs,
      encodings: state.encodings,
      fileRules: this.permissions,
      perform: (action) => perform(action, this),
      passages: () => agent.conversation.passages(),
      checkUnmasked: (text, replaced) => masks.check(text, replaced),
      lingers: (until) => void (this.lingering = until),
      progress: (progress) => this.progress(progress),
      ask: (request, until) => this.ask(request, until),
    };
  }
}
