import type { ClockPort } from '../../ports/clock.js';
import type {
  Admission,
  OpenedSession,
  OptionChoice,
  StopRequest,
  Submission,
} from '../../ports/runtime.js';
import type { Client } from '../agent/agent-run.js';
import type { Goals } from '../agent/goals.js';
import type { Inboxes } from '../agent/inboxes.js';
import { type Journal, sessionEnded } from '../agent/journal.js';
import type { LogWriter } from '../agent/log-writer.js';
import type { PendingInteractions } from '../agent/pending-interactions.js';
import type { SessionState } from '../agent/session-state.js';
import type { Subagents } from '../agent/subagents/subagents.js';
import type { Subscriptions, Subscription } from '../agent/subscriptions.js';
import { onAbort, reasonOf, runAll, Sequencer, waitAtMost } from '../base/async.js';
import type { Answer } from '../base/events/interactions.js';
import type { StoredEvent } from '../base/events/session-event.js';
import type { SettingOption } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { ServerPool } from '../tools/mcp/server-pool.js';
import type { ShellCommands } from '../tools/terminal/shell-commands.js';
import type { CommandRegistry } from './commands/command-registry.js';
import type { InboxResume } from './inbox-resume.js';
import type { Intake } from './intake.js';
import type { RunningWork } from './running-work.js';
import type { SessionSettings } from './session-settings.js';
import type { Submissions } from './submissions.js';
import type { Turns } from './turns.js';
import type { UserCommands } from './user-commands.js';

interface SessionDependencies {
  readonly sessionId: string;
  readonly state: SessionState;
  readonly journal: Journal;
  readonly log: LogWriter;
  readonly shells: ShellCommands;
  readonly subscriptions: Subscriptions;
  readonly submissions: Submissions;
  readonly turns: Turns;
  readonly resume: InboxResume;
  readonly intake: Intake;
  readonly inboxes: Inboxes;
  readonly commands: UserCommands;
  readonly registry: CommandRegistry;
  readonly interactions: PendingInteractions;
  readonly settings: SessionSettings;
  readonly subagents: Subagents;
  readonly work: RunningWork;
  readonly goals: Goals;
  readonly mcp: ServerPool;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

/**
 * One conversation. It orders what clients ask of it, passes each request
 * to the part that does the work, and ends those parts in order.
 */
export class Session {
  /** Submissions and changes take effect in the order that they came. A stop does not wait. */
  private readonly requests = new Sequencer();
  private destruction: Promise<void> | undefined;

  constructor(private readonly dependencies: SessionDependencies) {
    const { state, journal, log, submissions, turns, resume } = dependencies;

    if (state.isHeld) resume.stop();
    journal.listen((event) => this.noticeInput(event));

    turns.listen((change) => {
      if (change === 'stopped') resume.stop();
      // A prompt that came too late for a turn is owed its own, however that one ended.
      else if (submissions.waitingSender) resume.inputArrived('user');
      else resume.wake();
    });

    onAbort(log.lost, () => this.abandon(reasonOf(log.lost)));
  }

  get state(): SessionState {
    return this.dependencies.state;
  }

  get subscriptions(): Pick<Subscriptions, 'isEmpty' | 'hasOtherThan'> {
    return this.dependencies.subscriptions;
  }

  get runningTurnId(): string | undefined {
    return this.dependencies.turns.openId;
  }

  get options(): SettingOption[] {
    return this.dependencies.settings.options();
  }

  /** Aborts when another process may own the session. It has then begun to destroy itself. */
  get lost(): AbortSignal {
    return this.dependencies.log.lost;
  }

  get isBusy(): boolean {
    const { turns, commands, subagents } = this.dependencies;

    return turns.isBusy || !commands.work.isEmpty || !subagents.work.isEmpty;
  }

  /** The subscription carries everything after `opened.watermark`. */
  join(client: Client): { readonly subscription: Subscription; readonly opened: OpenedSession } {
    const { sessionId, state, subscriptions, submissions, turns, settings, registry, limits } =
      this.dependencies;

    if (this.lost.aborted) throw reasonOf(this.lost);

    this.dependencies.log.relax();

    const opened = {
      sessionId,
      cwd: state.cwd,
      title: state.title,
      options: settings.options(),
      commands: registry.list(),
      limits,
      watermark: state.history.watermark,
      recentAfter: Math.min(state.history.horizon, state.looseEnds.oldestSeq - 1),
      skipped: state.history.skipped,
      spending: state.spending,
      background: this.dependencies.work.background,
      runningTurnId: turns.currentId,
      runningCommandIds: submissions.idsIn('running'),
      runningCallIds: this.dependencies.work.callIds,
      openInputIds: submissions.idsOf(client.clientId),
    };

    return { subscription: subscriptions.add(client), opened };
  }

  setAway(subscription: Subscription, isAway: boolean): void {
    subscription.isAway = isAway;
    this.dependencies.interactions.route();
  }

  ready(subscription: Subscription): void {
    const { mcp, interactions, subagents, resume } = this.dependencies;
    const { client } = subscription;

    subscription.isReady = true;
    // Only now, so that they never delay the response. The first turn reports a failure.
    mcp
      .serversOf(client.workspace)
      ?.start()
      .catch(() => undefined);
    this.stopUnusedServers();
    interactions.route();
    subagents.carryOn(client);
    resume.wake();
  }

  leave(subscription: Subscription): void {
    const { subscriptions, interactions, subagents, goals } = this.dependencies;

    subscriptions.remove(subscription);
    interactions.route();
    subagents.reviewHold();
    this.stopUnusedServers();

    // A goal needs someone there. If pausing cannot be stored, the next load pauses it.
    if (subscriptions.isEmpty && goals.pursuer) goals.pause().catch(() => undefined);
  }

  submit({ client }: Subscription, submission: Submission): Promise<Admission> {
    const { submissions, intake } = this.dependencies;
    const signal = submissions.arrive(submission.inputId, client);

    return this.inOrder(() => intake.admit(submission, client, signal)).finally(() =>
      submissions.arrived(submission.inputId),
    );
  }

  /** Takes effect at once. Resolves once it is stored, and earlier requests are done with. */
  async stop({ turnId, inputIds }: StopRequest): Promise<void> {
    const { journal, subscriptions, submissions, turns } = this.dependencies;

    // Nobody else could stop these, and they would start the next turn at once.
    const leftBehind =
      turnId === turns.openId ? submissions.idsLeftBehind((id) => subscriptions.has(id)) : [];

    await Promise.all([
      turns.stop({ turnId, inputIds: [...inputIds, ...leftBehind] }),
      // What it stopped on the way in is discarded only once that has been written.
      this.inOrder(() => journal.record([])),
    ]);
  }

  stopSubagent(agentId: string): void {
    this.dependencies.subagents.stop(agentId);
  }

  cancelCall(callId: string): Promise<void> {
    return this.dependencies.work.cancel(callId);
  }

  answer(subscription: Subscription, interactionId: string, answer: Answer): void {
    this.dependencies.interactions.answer(subscription, interactionId, answer);
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    const { settings, turns } = this.dependencies;

    return this.inOrder(() => settings.configure(optionId, value, () => turns.isOpen));
  }

  /** For a client that is about to join. What cannot be taken now is passed over. */
  async adopt(choices: readonly OptionChoice[]): Promise<void> {
    for (const { optionId, value } of choices) {
      await this.configure(optionId, value).catch((error: unknown) => {
        if (!(error instanceof Failure) || error.code === 'storage') throw error;
      });
    }
  }

  setTitle(title: string): Promise<void> {
    return this.inOrder(() =>
      this.dependencies.journal.record([{ type: 'title_changed', title }], { sync: true }),
    );
  }

  restoreLog(): Promise<void> {
    return this.dependencies.journal.restoreLog();
  }

  /** What closing adds to leaving: the turn stops, and the client's pending input is discarded. */
  async withdraw({ client }: Subscription, turnId: string | undefined): Promise<void> {
    const { subscriptions, submissions, inboxes, subagents } = this.dependencies;
    const isLast = !subscriptions.hasOtherThan(client.clientId);
    const owner = isLast ? undefined : client.clientId;
    const inputIds = submissions.idsOf(client.clientId);

    // Writing nothing keeps a session that was only looked at in its place in the listing.
    if (this.isAtRest && inputIds.length === 0 && !inboxes.hasEntries(owner)) return;

    if (isLast) {
      this.hurry();
      subagents.stopAll();
    }

    const request = { turnId: isLast ? this.runningTurnId : turnId, inputIds };

    await runAll([() => this.stop(request), () => this.inOrder(() => inboxes.discard(owner))]);
  }

  /** It is about to end, so a store that hangs is waited for only briefly. */
  hurry(): void {
    this.dependencies.log.hurry();
  }

  /** Resolves when no turn, command or subagent is running. */
  async idle(): Promise<void> {
    const { turns, commands, subagents } = this.dependencies;

    do {
      await this.requests.run(() => undefined);
      await turns.finished();
      await commands.work.ended();
      await subagents.work.ended();
    } while (this.isBusy);
  }

  /**
   * Ends subscriptions, cancels all work, waits for it, and stops writing. The inbox and open
   * questions stay in the log for the next load.
   */
  destroy(): Promise<void> {
    const { journal, subscriptions, submissions, resume, clock, limits } = this.dependencies;

    this.destruction ??= runAll([
      () => {
        this.hurry();
        subscriptions.removeAll();
        resume.dispose();
        submissions.end();
        this.endWork();
      },
      () => waitAtMost(clock, limits.cleanupSeconds * 1000, this.windDown()),
      () => journal.close(),
      () => this.endQuestions(),
    ]);

    return this.destruction;
  }

  private get isAtRest(): boolean {
    return !(this.isBusy || this.runningTurnId || this.dependencies.goals.pursuer);
  }

  /** Its next owner may be at work already, so nothing gets time to finish. */
  private abandon(loss: Failure): void {
    const { subscriptions, submissions, turns, shells } = this.dependencies;

    subscriptions.loseAll(loss, (clientId) => submissions.idsOf(clientId).length > 0);
    turns.abort(loss);

    // Whoever releases the session hears of any failure.
    void Promise.allSettled([this.destroy(), shells.dispose()]);
    this.endQuestions();
  }

  private inOrder<T>(request: () => Promise<T> | T): Promise<T> {
    return this.requests.run(() => {
      if (this.lost.aborted) throw reasonOf(this.lost);
      if (this.destruction) throw sessionEnded();

      return request();
    });
  }

  private noticeInput(event: StoredEvent): void {
    const { submissions, turns, resume, goals } = this.dependencies;

    if (event.type === 'input_queued' && event.agentId === undefined) {
      const { id, source } = event.entry;

      submissions.move([id], 'queue');

      // What cannot be stored now is stored with the next write.
      if (submissions.isStopped(id)) turns.stopArrival(id).catch(() => undefined);
      else resume.inputArrived(source === 'user' ? 'user' : 'elsewhere');
    } else if (event.type === 'goal_changed' && goals.pursuer) {
      resume.inputArrived('user');
    } else if (event.type === 'rewound' && event.to !== undefined) {
      // A turn that started by itself would be lost to a redo.
      resume.stop();
    }
  }

  /** The MCP servers of a client that has left serve its work until the session is idle. */
  private stopUnusedServers(): void {
    const { mcp, subscriptions } = this.dependencies;
    if (!mcp.hasOtherThan(subscriptions.workspaces)) return;

    this.idle()
      .then(() => mcp.keepOnly(subscriptions.workspaces))
      .catch(() => undefined);
  }

  /** If a question is open, the log is sealed before its work is ended, so that it stays open. */
  private async windDown(): Promise<void> {
    const { journal, turns, commands, subagents, interactions } = this.dependencies;

    if (interactions.resumableAgents.size > 0) {
      await this.requests.run(() => this.endWork());
      await commands.work.ended();
      await subagents.stopped();
      await turns.ended();

      if (interactions.resumableAgents.size > 0) void journal.seal();
    }

    this.endQuestions();
    await this.idle();
  }

  /** Ends the turn and the subagents, except those that wait for the user. */
  private endWork(): void {
    const { turns, subagents, interactions } = this.dependencies;
    const asking = interactions.resumableAgents;

    const turnAsks =
      asking.has(undefined) ||
      subagents.running.some(({ agentId, background }) => !background && asking.has(agentId));

    if (!turnAsks) turns.abort();
    subagents.stopAll(asking);
  }

  /** Ends what `endWork` spared. */
  private endQuestions(): void {
    const { turns, subagents } = this.dependencies;

    turns.abort();
    subagents.stopAll();
  }
}
