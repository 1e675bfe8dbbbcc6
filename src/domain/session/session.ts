import type { ClockPort } from '../../ports/clock.js';
import type { Admission, OpenedSession, StopRequest, Submission } from '../../ports/runtime.js';
import type { Audience, Seat } from '../agent/audience.js';
import type { Client } from '../agent/client.js';
import type { Goals } from '../agent/goals/goals.js';
import { type Journal, sessionEnded } from '../agent/journal.js';
import type { Mailroom } from '../agent/mailroom.js';
import type { PendingInteractions } from '../agent/pending-interactions.js';
import type { SessionState } from '../agent/session-state.js';
import type { Subagents } from '../agent/subagents/subagents.js';
import { runAll, Sequencer, waitAtMost } from '../base/async.js';
import type { Answer } from '../base/events/interactions.js';
import type { StoredEvent } from '../base/events/session-event.js';
import type { SettingOption } from '../base/events/values.js';
import type { Limits } from '../base/limits.js';
import type { ServerPool } from '../tools/mcp/server-pool.js';
import { Brake } from './brake.js';
import type { CommandRegistry } from './commands/command-registry.js';
import type { InboxResume } from './inbox-resume.js';
import type { Intake } from './intake.js';
import type { ModelTurns } from './model-turns.js';
import type { OpenInputs } from './open-inputs.js';
import type { SessionSettings } from './session-settings.js';
import { Shutdown } from './shutdown.js';
import type { TurnSlot } from './turn-slot.js';
import type { UserCommands } from './user-commands.js';

export interface SessionDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly journal: Journal;
  readonly audience: Audience;
  readonly intake: Intake;
  readonly inputs: OpenInputs;
  readonly mailroom: Mailroom;
  readonly resume: InboxResume;
  readonly slot: TurnSlot;
  readonly modelTurns: ModelTurns;
  readonly commands: UserCommands;
  readonly registry: CommandRegistry;
  readonly interactions: PendingInteractions;
  readonly settings: SessionSettings;
  readonly subagents: Subagents;
  readonly goals: Goals;
  readonly mcp: ServerPool;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/**
 * One conversation, and the only door to it. It orders what clients ask of it and passes each
 * request to the part that does the work.
 */
export class Session {
  /** Submissions, stops and changes of settings take effect in the order that they came. */
  private readonly entrance = new Sequencer();
  private readonly life = new AbortController();
  private readonly brake: Brake;
  private readonly shutdown: Shutdown;
  private destruction: Promise<void> | undefined;

  constructor(private readonly dependencies: SessionDependencies) {
    const { state, journal, slot, resume, modelTurns } = dependencies;

    this.brake = new Brake(dependencies);
    this.shutdown = new Shutdown(dependencies);

    if (state.isHeld) resume.stop();
    journal.listen((event) => this.noticeInput(event));

    // A prompt that came too late for a turn is owed its own, however that one ended.
    slot.onFree = () => (modelTurns.hasWaitingPrompt ? resume.inputArrived('user') : resume.wake());
  }

  get state(): SessionState {
    return this.dependencies.state;
  }

  get audience(): Pick<Audience, 'isEmpty' | 'hasOtherThan'> {
    return this.dependencies.audience;
  }

  get runningTurnId(): string | undefined {
    return this.dependencies.modelTurns.runningTurnId;
  }

  get isBusy(): boolean {
    const { slot, commands, subagents } = this.dependencies;

    return slot.occupant !== undefined || !commands.work.isEmpty || !subagents.work.isEmpty;
  }

  /** The seat's subscription carries everything after `opened.watermark`. */
  join(client: Client): { readonly seat: Seat; readonly opened: OpenedSession } {
    const { sessionId, state, audience, slot, settings, registry, limits } = this.dependencies;

    const opened = {
      sessionId,
      cwd: state.cwd,
      title: state.title,
      options: settings.options(),
      commands: registry.list(),
      limits,
      watermark: state.watermark,
      runningTurnId: slot.occupant?.id ?? this.runningTurnId,
      openInputIds: this.dependencies.inputs.idsOf(client.clientId),
    };

    return { seat: audience.join(client), opened };
  }

  ready(seat: Seat): void {
    seat.isReady = true;
    // Only now, so that they never delay the response. The first turn reports a failure.
    this.dependencies.mcp
      .serversOf(seat.client.workspace)
      ?.start()
      .catch(() => undefined);
    this.stopUnusedServers();
    this.dependencies.interactions.route();
    this.dependencies.subagents.carryOn(seat.client);
    this.dependencies.resume.wake();
  }

  leave(seat: Seat): void {
    const { audience, interactions, subagents, goals } = this.dependencies;

    audience.leave(seat);
    interactions.route();
    subagents.standstill.review();
    this.stopUnusedServers();

    // A goal needs someone there. If pausing cannot be stored, the next load pauses it.
    if (audience.isEmpty && goals.pursuer) goals.pause().catch(() => undefined);
  }

  submit(seat: Seat, submission: Submission): Promise<Admission> {
    const { intake } = this.dependencies;
    const { inputId } = submission;

    seat.arriving.add(inputId);

    const admit = (signal: AbortSignal): Promise<Admission> =>
      intake.admit(submission, seat.client, signal);

    return this.enter(() => this.brake.admit(inputId, this.life.signal, admit)).finally(() =>
      seat.arriving.delete(inputId),
    );
  }

  stop(request: StopRequest): Promise<void> {
    return this.enter(this.brake.press(request));
  }

  stopSubagent(agentId: string): void {
    this.dependencies.subagents.stop(agentId);
  }

  answer(seat: Seat, interactionId: string, answer: Answer): void {
    this.dependencies.interactions.answer(seat, interactionId, answer);
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.enter(() => this.dependencies.settings.configure(optionId, value));
  }

  setTitle(title: string): Promise<void> {
    return this.enter(() =>
      this.dependencies.journal.record([{ type: 'title_changed', title }], { sync: true }),
    );
  }

  restoreLog(): Promise<void> {
    return this.dependencies.journal.restoreLog();
  }

  /** What closing adds to leaving: the turn stops, and the client's pending input is discarded. */
  withdraw(seat: Seat, turnId: string | undefined): Promise<void> {
    const { audience, inputs, mailroom, subagents } = this.dependencies;
    const { clientId } = seat.client;
    const isLast = !audience.hasOtherThan(clientId);
    const owner = isLast ? undefined : clientId;
    const hasInput = seat.arriving.size > 0 || mailroom.hasMail(owner);

    // Writing nothing keeps a session that was only looked at in its place in the listing.
    if (this.isAtRest && !hasInput) return Promise.resolve();

    if (isLast) subagents.stopAll();

    // What is still on its way in gets no further either.
    const inputIds = [...inputs.idsOf(clientId), ...seat.arriving];
    const stop = this.brake.press({ turnId: isLast ? this.runningTurnId : turnId, inputIds });

    return this.enter(() => runAll([stop, () => mailroom.discard(owner)]));
  }

  /** Resolves when no turn, command or subagent is running. */
  async idle(): Promise<void> {
    const { slot, commands, subagents } = this.dependencies;

    do {
      await this.entrance.run(() => undefined);
      await slot.occupant?.finished.promise;
      await commands.work.ended();
      await subagents.work.ended();
    } while (this.isBusy);
  }

  /** Ends subscriptions, cancels all work, waits for it, and stops writing. Keeps the inbox. */
  destroy(): Promise<void> {
    const { journal, audience, resume, clock, limits } = this.dependencies;

    this.destruction ??= runAll([
      () => {
        this.life.abort(sessionEnded());
        audience.dismissAll();
        resume.dispose();
        this.shutdown.stopWork();
      },
      () => waitAtMost(clock, limits.cleanupSeconds * 1000, this.windDown()),
      () => journal.close(),
      () => this.shutdown.stopWaiting(),
    ]);

    return this.destruction;
  }

  private get isAtRest(): boolean {
    return !(this.isBusy || this.runningTurnId || this.dependencies.goals.pursuer);
  }

  private enter<T>(request: () => Promise<T>): Promise<T> {
    return this.entrance.run(async () => {
      this.life.signal.throwIfAborted();

      try {
        return await request();
      } finally {
        // Destruction may have begun meanwhile, too early to see what this request started.
        if (this.life.signal.aborted) this.shutdown.stopWork();
      }
    });
  }

  /** The MCP servers of a client that has left serve its work until the session is idle. */
  private stopUnusedServers(): void {
    const { mcp, audience } = this.dependencies;
    if (!mcp.hasOtherThan(audience.workspaces)) return;

    this.idle()
      .then(() => mcp.keepOnly(audience.workspaces))
      .catch(() => undefined);
  }

  private async windDown(): Promise<void> {
    await this.shutdown.keepQuestions(this.entrance);
    this.shutdown.stopWaiting();
    await this.idle();
  }

  private noticeInput(event: StoredEvent): void {
    const { resume, goals } = this.dependencies;

    if (event.type === 'input_queued' && event.agentId === undefined) {
      resume.inputArrived(event.entry.source === 'user' ? 'user' : 'elsewhere');
    } else if (event.type === 'goal_changed' && goals.pursuer) {
      resume.inputArrived('user');
    }
  }
}
