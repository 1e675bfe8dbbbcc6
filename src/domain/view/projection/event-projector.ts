import type { EditorCapabilities, Emit } from '../../../ports/update-sink.js';
import { type Card, USER_SHELL } from '../../base/events/cards.js';
import type { Spending } from '../../base/events/saved-state.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import type { Outcome } from '../../base/events/values.js';
import { CANCELLED } from '../../base/failure.js';
import type { CursorProjector } from '../cursors.js';
import type { BackgroundProjector } from './background-projector.js';
import type { CardOrigin } from './live-card.js';
import type { MessageProjector } from './message-projector.js';
import type { StateProjector } from './state-projector.js';
import type { StatusProjector } from './status-projector.js';
import type { SubagentProjector } from './subagent-projector.js';
import type { ToolResultProjector } from './tool-result-projector.js';
import type { UsageProjector } from './usage-projector.js';

interface EventProjectorOptions {
  readonly emit: Emit;
  readonly capabilities: EditorCapabilities;
  readonly cards: ToolResultProjector;
  readonly messages: MessageProjector;
  readonly state: StateProjector;
  readonly background: BackgroundProjector;
  readonly status: StatusProjector;
  readonly usage: UsageProjector;
  readonly subagents: SubagentProjector;
  readonly cursors: CursorProjector;
  /** Whether this editor sent the input, and so shows it already. */
  readonly isOwnInput: (inputId: string) => boolean;
}

/** Hands each event to the projector for its kind, the same way live and in replay. */
export class EventProjector {
  /** The replay is of what the editor has missed, and it still shows its own inputs. */
  isCatchingUp = false;

  private readonly cards: ToolResultProjector;
  private readonly state: StateProjector;
  private readonly status: StatusProjector;
  private readonly messages: MessageProjector;
  private readonly usage: UsageProjector;
  private readonly subagents: SubagentProjector;
  /** The calls that a history left running without having been shown. */
  private readonly unseenCalls = new Map<string, Card>();
  /** Each agent's reply that broke off, until its request is made again or given up. */
  private readonly brokenReplies = new Map<string | undefined, string>();
  /** Each agent's reply that a history left streaming without having been shown. */
  private readonly unseenReplies = new Map<string | undefined, string>();
  private isLatestCommandOwn = false;
  /** While a goal is active, whether its prompt is this editor's. A failure is that prompt's answer. */
  private isGoalOwn: boolean | undefined;

  constructor(private readonly options: EventProjectorOptions) {
    this.cards = options.cards;
    this.messages = options.messages;
    this.state = options.state;
    this.status = options.status;
    this.usage = options.usage;
    this.subagents = options.subagents;
  }

  project(event: SessionEvent): void {
    const { agentId } = event;
    this.usage.follow(event);

    // It says nothing of the agent that started the command, which may have ended.
    if (event.type === 'background_output') {
      this.options.background.print(event);

      return;
    }

    if (event.type === 'interaction_settled') this.cards.settle(event.interactionId);

    // Neither the turn nor the subagent waits for this, and both may be over.
    if ('interaction' in event && event.interaction.stage === 'ended') {
      const place = this.options.capabilities.subagents ? agentId : undefined;

      this.cards.askAfterEnd(event.interaction, { agentId: place });

      return;
    }

    if (agentId === undefined) {
      this.projectTranscript(event, {});
      this.projectSession(event);
      if (this.options.capabilities.cursors) this.options.cursors.follow(event);
      this.subagents.followParent(event);
      this.state.follow(event);

      return;
    }

    const callId =
      event.type === 'subagent_started' ? event.callId : this.subagents.callOf(agentId);

    this.introduce(callId, {});

    if (this.subagents.follow(agentId, event)) {
      const place = this.options.capabilities.subagents ? agentId : undefined;

      this.projectTranscript(event, { owner: agentId, agentId: place });
    }
  }

  /** Shows nothing of the event, but keeps what later ones build on. */
  passOver(event: SessionEvent): void {
    this.usage.follow(event);
    this.subagents.passOver(event);

    if (event.agentId === undefined) this.state.follow(event);
    if (event.type === 'tool_called') this.unseenCalls.set(event.card.callId, event.card);
    if (event.type === 'tool_finished') this.unseenCalls.delete(event.callId);
    if (event.type === 'message_delta') this.unseenReplies.set(event.agentId, event.messageId);
    if (event.type === 'assistant_message') this.unseenReplies.delete(event.agentId);
  }

  /** What follows happens now. */
  endHistory(runningCommandIds: readonly string[], runningCallIds: readonly string[]): void {
    this.markRunning(runningCallIds);
    this.state.forgetInputs(runningCommandIds);
  }

  endCatchUp(runningCommandIds: readonly string[], runningCallIds: readonly string[]): void {
    this.isCatchingUp = false;
    this.markRunning(runningCallIds);
    this.state.restate(runningCommandIds);
  }

  private markRunning(callIds: readonly string[]): void {
    for (const callId of callIds) {
      if (this.cards.isOpen(callId)) this.cards.progress(callId, { running: true });
    }
  }

  showSpending(spending: Spending): void {
    this.usage.show(spending);
  }

  failTurn(failure: Outcome): boolean {
    return this.state.failTurn(failure);
  }

  /** A call that was passed over gets its card once it turns out to go on. */
  private introduce(callId: string | undefined, origin: CardOrigin): void {
    const card = callId === undefined ? undefined : this.unseenCalls.get(callId);
    if (!card) return;

    this.unseenCalls.delete(card.callId);
    // As text, since a display terminal would lack the earlier output and get no result.
    this.cards.start({ ...card, command: undefined }, origin);
  }

  /** Ends the cards of the main agent and of the subagents that it waits for. */
  private endTurn(): void {
    this.cards.endOpen(({ origin: { owner }, header, isIntroduced }) =>
      owner === undefined
        ? !(isIntroduced && header.name === USER_SHELL)
        : !this.subagents.isInBackground(owner),
    );
  }

  /** Ends the cards of the turn and of the user's commands. Background subagents go on. */
  endAbandoned(): void {
    this.cards.endOpen(({ origin }) => !this.subagents.isInBackground(origin.owner));
    this.cards.settleAll();
    this.state.endTurn(CANCELLED);
  }

  /** Ends what a history without a running turn left open. A background subagent needs no turn. */
  endInterrupted(): void {
    this.subagents.endOpen((agentId) => !this.subagents.isInBackground(agentId));
    this.endAbandoned();
  }

  endEverything(outcome: Outcome = CANCELLED): void {
    this.subagents.endOpen(() => true);
    this.cards.endOpen(() => true);
    this.cards.settleAll();
    this.options.background.list([]);
    this.state.endTurn(outcome);
  }

  /** What the main agent and a subagent both have. */
  private projectTranscript(event: SessionEvent, origin: CardOrigin): void {
    const { agentId } = origin;

    if (this.options.capabilities.replacement) this.replaceReplies(event, agentId);

    switch (event.type) {
      case 'message_delta':
        this.messages.delta(event);
        break;
      case 'assistant_message':
        this.messages.complete(event.messageId, event.blocks, agentId);
        this.cards.expect(event.blocks, origin);
        break;
      case 'aside':
        this.messages.say(event.messageId, event.text, agentId);
        break;
      case 'tool_preview':
        this.cards.preview(event, origin);
        break;
      case 'tool_called':
        this.cards.start(event.card, origin);
        break;
      case 'tool_progress':
        this.introduce(event.callId, origin);
        this.cards.progress(event.callId, event.progress, origin);
        break;
      case 'tool_finished':
        this.introduce(event.callId, origin);
        this.cards.finish(event, origin);
        break;
      case 'interaction_requested':
      case 'interaction_asked':
        this.cards.ask(event.interaction, origin);
        break;
      case 'plan_updated':
        this.status.plan(event.entries, agentId);
        break;
      case 'notice':
        this.status.notice(event.notice, agentId);
        break;
      case 'compaction_started':
        this.status.compactionStarted(event);
        break;
      case 'compaction_finished':
        this.status.compactionFinished(event);
        break;
      case 'usage_reported':
        this.usage.reportSubagent(event);
        break;
    }
  }

  /** A reply takes the place of one that broke off, and of its own start if that went unseen. */
  private replaceReplies(event: SessionEvent, agentId: string | undefined): void {
    const { type } = event;
    if (event.commandId !== undefined) return;

    if (type === 'turn_ended' || type === 'input_taken' || type === 'subagent_ended') {
      this.brokenReplies.delete(agentId);
    }

    if (type !== 'message_delta' && type !== 'assistant_message') return;

    const { messageId } = event;
    const brokenId = this.brokenReplies.get(agentId);

    if (brokenId !== undefined && brokenId !== messageId) this.messages.withdraw(brokenId);
    this.brokenReplies.delete(agentId);
    if (type === 'message_delta') return;

    if (event.interrupted) this.brokenReplies.set(agentId, messageId);
    if (this.unseenReplies.get(agentId) === messageId)
      this.messages.startOver(messageId, event.blocks, agentId);
    this.unseenReplies.delete(agentId);
  }

  private projectSession(event: SessionEvent): void {
    const { emit } = this.options;

    switch (event.type) {
      case 'input_queued':
        if (event.entry.source !== 'user' || this.isShown(event.entry.id)) return;
        this.messages.user(event.entry.id, event.entry.parts);
        break;
      case 'command_entered':
        this.isLatestCommandOwn = this.isShown(event.inputId);
        if (this.isLatestCommandOwn) return;
        this.messages.user(event.inputId, event.parts);
        break;
      case 'turn_started':
        this.cards.startTurn();
        break;
      case 'turn_ended':
        this.endTurn();
        this.cards.startTurn();
        break;
      case 'title_changed':
        emit({ type: 'title', title: event.title });
        break;
      case 'options_changed':
        emit({ type: 'options', options: event.options });
        break;
      case 'commands_changed':
        emit({ type: 'commands', commands: event.commands });
        break;
      case 'background_changed':
        this.options.background.list(event.work, event.ended);
        break;
      case 'goal_changed':
        if (event.goal?.status === 'active') this.isGoalOwn ??= this.isLatestCommandOwn;
        else this.isGoalOwn = undefined;
        break;
      case 'resume_changed':
        this.status.resume(event.state, this.isGoalOwn === true);
        break;
    }
  }

  private isShown(inputId: string): boolean {
    return (this.isCatchingUp || !this.cards.isReplaying) && this.options.isOwnInput(inputId);
  }
}
