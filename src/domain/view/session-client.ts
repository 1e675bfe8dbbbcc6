import type { ClockPort } from '../../ports/clock.js';
import type { DialogPlace, DialogPort } from '../../ports/dialog.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { Admission, SessionHandle, Submission } from '../../ports/runtime.js';
import {
  abortable,
  cancelled,
  Deferred,
  onAbort,
  reasonOf,
  Sequencer,
  waitAtMost,
} from '../base/async.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { Notice, Outcome, WorkUsage } from '../base/events/values.js';
import { CANCELLED, Failure, isFailure, messageOf } from '../base/failure.js';
import { Dialogs } from './dialogs.js';
import { isUnread, type LinkSource, PromptBudget, stageLinks } from './prompt.js';

/** How a client shows its session: to an editor, or to a program. */
export interface Presentation {
  /** The session waits for this. A rejection fails the turn that the event belongs to. */
  show(event: SessionEvent): Promise<void>;
  /** Resolves once all that was shown has arrived. */
  flush(): Promise<void>;
  /** Ends the calls of work that is answered without the session's word. */
  endOpenCards(): Promise<void>;
  /** Ends all that is shown as running. */
  endEverything(): Promise<void>;
  /** Nothing is shown afterwards. */
  close(): void;
  /** Where a request about this call must go. */
  placeOf(agentId: string | undefined, callId: string): DialogPlace;
}

interface SessionClientDependencies {
  readonly handle: SessionHandle;
  readonly presentation: Presentation;
  readonly dialog: DialogPort;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
}

interface SubmitOptions {
  /** Cancels this input, and a turn that it is part of. */
  readonly signal?: AbortSignal;
  /** Where its links are read. */
  readonly linkSource?: () => Promise<LinkSource>;
  /** Its sender waits only until it is stored, and is then shown it as if it were another's. */
  readonly isAcknowledged?: boolean;
  /** It is handed over only after this. Later inputs do not wait for it. */
  readonly after?: Promise<void>;
}

/** What the sender of an input holds. */
export interface Receipt {
  readonly inputId: string;
  /** Rejects if the input was refused, or overruled before it was stored. */
  readonly admission: Promise<Admission>;
  /** Like `admission`, but once the input is handed over only the session's word counts. */
  readonly stored: Promise<Admission>;
  /** Resolves after the input's last event has been delivered. */
  readonly outcome: Promise<Outcome>;
  /** Aborted once its answer no longer depends on the session. */
  readonly overruled: AbortSignal;
  readonly cancel: () => void;
  /** What its work used. Known once it has its outcome. */
  readonly usage: () => WorkUsage | undefined;
}

/** What would show up in the transcript of a turn or a command. */
const OUTPUT = new Set<SessionEvent['type']>([
  'message_delta',
  'assistant_message',
  'aside',
  'notice',
  'tool_preview',
  'tool_called',
  'tool_progress',
  'tool_finished',
  'interaction_requested',
  'interaction_asked',
  'link_offered',
  'compaction_started',
  'compaction_finished',
]);

/** How a log ends work that it finds unfinished. */
const ENDINGS = new Set<SessionEvent['type']>([
  'assistant_message',
  'tool_finished',
  'subagent_ended',
]);

/** Ends the id of an acknowledged input, so that no table has to remember it. */
const ECHOED = '_echoed';

function failed(error: unknown): Outcome {
  return { failure: Failure.from(error).toInfo() };
}

function endedFirst(): Failure {
  return new Failure(
    'session_ended',
    'The session ended before the prompt did. Load it again, or start a new one.',
  );
}

/** `cancelled` would promise that the prompt never runs. */
const KEPT: Outcome = {
  failure: {
    code: 'session_ended',
    message:
      'The session ended or was loaded again before this prompt was answered. The prompt was kept with the session, so do not send it again.',
    retryable: false,
    data: { kept: true },
  },
};

/** One row of the table of open inputs. */
class Input {
  /**
   * `arrived`, `staging` (its links are read) and `submitted` are this client's steps. The events
   * then say that it is `queued` and later `taken` by a turn, or that it is a `command`.
   */
  phase: 'arrived' | 'staging' | 'submitted' | 'queued' | 'taken' | 'command' = 'arrived';
  /** Its answer, whatever the session reports. */
  verdict: Outcome | undefined;
  /** Set if it was answered before the session settled it: when its work may still be sending. */
  abandoned: 'in this turn' | 'in an earlier turn' | undefined;
  /** Steering that has had its answer. It stays open only so that a cancel reaches it. */
  wasInjected = false;
  /** Its work outlives this client's handle. */
  goesOn = false;
  usage: WorkUsage | undefined;

  readonly admission = new Deferred<Admission>();
  readonly stored = new Deferred<Admission>();
  readonly answer = new Deferred<Outcome>();
  readonly overruling = new AbortController();

  constructor(
    readonly id: string,
    readonly isAcknowledged: boolean,
  ) {}

  get isSubmitted(): boolean {
    return this.phase !== 'arrived' && this.phase !== 'staging';
  }

  /** Whether the events have reached it, so that those that follow concern it. */
  get isSeen(): boolean {
    return this.isSubmitted && this.phase !== 'submitted';
  }

  /** Unless it is stopped, the session's next owner runs it. */
  get mayBeInInbox(): boolean {
    return this.phase === 'submitted' || this.phase === 'queued';
  }

  /** Whether its outcome is only that of the turn which it steered. */
  get sharesOutcome(): boolean {
    return this.wasInjected && this.phase !== 'command';
  }

  /** A cancel beats all; else the first verdict counts. */
  overrule(verdict: Outcome): void {
    if (!this.verdict || verdict === CANCELLED) this.verdict = verdict;

    const reason = 'failure' in this.verdict ? Failure.fromInfo(this.verdict.failure) : cancelled();

    this.overruling.abort();
    this.admission.reject(reason);
    if (!this.isSubmitted) this.stored.reject(reason);
  }

  noteFailedStop(error: unknown): void {
    if (this.verdict && 'failure' in this.verdict) {
      const { failure } = this.verdict;

      this.verdict = {
        failure: { ...failure, data: { ...failure.data, stopFailure: messageOf(error) } },
      };
    }
  }
}

/**
 * One client's side of one session, for an editor and for the library alike. It submits inputs in
 * the order of their arrival, pumps events to its presentation, cancels, and answers each input
 * exactly once, even if the session hangs.
 */
export class SessionClient {
  private readonly inputs = new Map<string, Input>();
  private readonly arrivals = new Sequencer();
  private readonly idPrefix: string;
  private inputCount = 0;

  private readonly dialogs: Dialogs;
  /** The turn that the events have reached. The session may be further on. */
  private turnId: string | undefined;
  private turnEnd = new Deferred();
  /** From a rewind until new work starts. */
  private hasGoneBack = false;
  private stoppedTurnId: string | undefined;
  private latestStop: Promise<void> | undefined;
  /** Whether the events are held up by the presentation, not by the session. */
  private isShowing = false;
  private fetching: AbortController | undefined;

  /** While another handle is being opened. Resolves when that has succeeded or failed. */
  private replacement: Deferred | undefined;
  private hasLeft = false;
  private readonly end = new Deferred();

  constructor(private readonly dependencies: SessionClientDependencies) {
    const { handle, presentation, dialog, ids } = dependencies;

    this.idPrefix = `${ids.next('input')}_`;
    this.turnId = handle.opened.runningTurnId;
    this.dialogs = new Dialogs({
      dialog,
      limits: handle.opened.limits,
      flush: () => presentation.flush(),
      answer: (id, answer) => void this.logged('answer', handle.answer(id, answer)),
      say: (messageId, text) =>
        void this.logged('show a link', presentation.show({ type: 'aside', messageId, text })),
      warn: (description) =>
        this.notify({ severity: 'warning', title: 'A request counted as refused', description }),
    });
  }

  get isLive(): boolean {
    return !this.hasLeft;
  }

  /** Resolves once every input is answered and the session has been let go of. */
  get ended(): Promise<void> {
    return this.end.promise;
  }

  /** Resolves when the events next show that a turn has ended. */
  get nextTurnEnd(): Promise<void> {
    return this.turnEnd.promise;
  }

  /** Whether its sender waits for its outcome, or did, and so needs no echo of it. */
  isOwn(inputId: string): boolean {
    return inputId.startsWith(this.idPrefix) && !inputId.endsWith(ECHOED);
  }

  /** For work whose failure no request is waiting to hear of. */
  logged(action: string, work: Promise<unknown>): Promise<unknown> {
    const { handle, logger } = this.dependencies;

    return work.catch((error: unknown) => {
      if (isFailure(error, 'session_ended')) return;

      const details = { sessionId: handle.opened.sessionId, error: messageOf(error) };
      logger.log('warn', `Could not ${action}`, details);
    });
  }

  // Submitting

  /** Throws if the prompt is empty or past a limit. */
  submit(request: Omit<Submission, 'inputId'>, options: SubmitOptions = {}): Receipt {
    const { signal, isAcknowledged = false } = options;
    const budget = PromptBudget.check(request.parts, this.dependencies.handle.opened.limits);
    if (this.hasLeft) throw endedFirst();

    const id = `${this.idPrefix}${++this.inputCount}${isAcknowledged ? ECHOED : ''}`;
    const input = new Input(id, isAcknowledged);
    const outcome = input.answer.promise;
    const cancel = (): void => this.cancelInput(input);

    this.inputs.set(input.id, input);

    if (signal) {
      const unlisten = onAbort(signal, cancel);

      (isAcknowledged ? input.stored.promise : outcome).then(unlisten, unlisten);
    }

    this.handOver(input, { ...request, inputId: input.id }, budget, options).then(
      (admission) => {
        input.admission.resolve(admission);
        input.stored.resolve(admission);
        if (request.isSteering) this.followSteering(input, admission);
        // The session never settles what it has not stored.
        if (admission !== 'started' && admission !== 'injected')
          this.finish(input, { stopReason: 'end_turn' });
      },
      (error: unknown) => {
        input.admission.reject(error);
        input.stored.reject(error);
        if (input.verdict === KEPT) input.verdict = undefined;
        this.finish(input, failed(error));
      },
    );

    const { admission, overruling } = input;

    return {
      inputId: input.id,
      admission: admission.promise,
      stored: input.stored.promise,
      outcome,
      overruled: overruling.signal,
      cancel,
      usage: () => input.usage,
    };
  }

  private async handOver(
    input: Input,
    submission: Submission,
    budget: PromptBudget,
    { linkSource, after }: SubmitOptions,
  ): Promise<Admission> {
    const { handle } = this.dependencies;
    const { signal } = input.overruling;

    const enter = (phase: Input['phase']): void => {
      if (signal.aborted) throw reasonOf(signal);

      input.phase = phase;
    };

    if (after) await abortable(after, signal);

    // With nothing to wait for, it is submitted before any later request can be.
    if (!linkSource || (this.arrivals.isIdle && !submission.parts.some(isUnread))) {
      enter('submitted');

      return handle.submit(submission);
    }

    // The next input waits only until this one has been handed over, not until it is stored.
    const { stored } = await this.arrivals.run(async () => {
      enter('staging');

      const staging = stageLinks(submission.parts, { handle, budget, linkSource, signal });
      const parts = await abortable(staging, signal);

      enter('submitted');

      return { stored: handle.submit({ ...submission, parts }) };
    });

    return stored;
  }

  /** Steering is answered when it is stored, so a failure of its own work is shown instead. */
  private followSteering(input: Input, admission: Admission): void {
    if (input.verdict) return;

    input.wasInjected = admission === 'injected';

    void input.answer.promise.then((outcome) => {
      if (!('failure' in outcome) || input.sharesOutcome) return;

      const title = input.phase === 'command' ? 'The command failed' : 'The turn failed';

      this.notify({ severity: 'error', title, description: outcome.failure.message });
    });
  }

  // Pumping

  /** Lets the session go on, and shows its events until either side ends. */
  start(): void {
    this.dependencies.handle.ready();

    this.pump().then(
      () => this.onSubscriptionEnd((input) => (input.mayBeInInbox ? KEPT : failed(endedFirst()))),
      (error: unknown) => this.onSubscriptionEnd(() => failed(error)),
    );
  }

  private async pump(): Promise<void> {
    const { handle } = this.dependencies;

    for (let events = await handle.next(); events; events = await handle.next()) {
      this.isShowing = true;

      for (const event of events) {
        if (this.hasLeft) return;

        try {
          await this.take(event);
        } catch (error) {
          this.failTurn(error);
        }
      }

      this.isShowing = false;
    }
  }

  private async take(event: SessionEvent): Promise<void> {
    this.follow(event);

    if (this.endsThePast(event)) return;

    if (this.isLeftOver(event)) {
      if (event.type === 'interaction_asked') this.dialogs.dismiss(event.interaction.id);
      return;
    }

    if (event.type === 'interaction_asked') return this.ask(event);
    if (event.type === 'link_offered') this.offerLink(event);

    await this.dependencies.presentation.show(event);

    if (event.type === 'input_settled') await this.settle(event);
    if (event.type === 'tool_finished' && event.contentOmitted) await this.showWhole(event);
  }

  /** Brings the table up to the event. */
  private follow(event: SessionEvent): void {
    if (event.type === 'interaction_settled') this.dialogs.withdraw(event.interactionId);
    if (event.type === 'link_ended') this.dialogs.withdraw(event.linkId);
    if (event.type === 'rewound' && event.to !== undefined) this.hasGoneBack = true;
    if (event.type === 'turn_started' || event.type === 'subagent_started')
      this.hasGoneBack = false;
    if (event.agentId !== undefined) return;

    switch (event.type) {
      case 'input_queued':
        this.advance([event.entry.id], 'queued');
        break;
      case 'input_taken':
        this.advance(event.entryIds, 'taken');
        break;
      case 'command_entered':
        this.advance([event.inputId], 'command');
        break;
      case 'turn_started':
        this.turnId = event.turnId;

        // A later prompt has no output before its turn starts. Until then a stopped one may send.
        if (this.open.some((input) => input.isSeen && !input.verdict)) {
          for (const input of this.inputs.values()) input.abandoned &&= 'in an earlier turn';
        }
        break;
      case 'turn_ended':
        this.turnId = undefined;
        this.turnEnd.resolve();
        this.turnEnd = new Deferred();
    }
  }

  private advance(inputIds: readonly string[], phase: Input['phase']): void {
    for (const inputId of inputIds) {
      const input = this.inputs.get(inputId);

      if (input) input.phase = phase;
    }
  }

  /** A rewind ends anew what was under way at its point, though that was shown to its true end. */
  private endsThePast({ type, commandId }: SessionEvent): boolean {
    return this.hasGoneBack && commandId === undefined && ENDINGS.has(type);
  }

  /** Whether it is output of work whose input has had its answer. */
  private isLeftOver({ type, commandId }: SessionEvent): boolean {
    if (!OUTPUT.has(type)) return false;
    if (commandId !== undefined) return this.inputs.get(commandId)?.abandoned !== undefined;

    return [...this.inputs.values()].some(({ abandoned }) => abandoned === 'in this turn');
  }

  private async ask(event: EventOf<'interaction_asked'>): Promise<void> {
    const { presentation } = this.dependencies;
    const { id, card, request } = event.interaction;

    if (request.kind === 'other') {
      throw new Failure(
        'unsupported_interaction',
        `The session asked for something that this editor cannot be asked (${request.name}), so the turn was stopped. Send another prompt to go on.`,
        { data: { kind: request.name } },
      );
    }

    try {
      await presentation.show(event);
    } catch (error) {
      // A dialog without its card cannot be shown, and nothing may wait for it unseen.
      this.dialogs.dismiss(id);
      throw error;
    }

    if (this.hasLeft) return;

    if (this.isTurnStopped) this.dialogs.dismiss(id);
    else this.dialogs.ask({ id, card, request }, presentation.placeOf(event.agentId, card.callId));
  }

  /** Other editors of the session see neither the link nor a dialog. */
  private offerLink({ commandId = '', linkId, message, url }: EventOf<'link_offered'>): void {
    const { sessionId } = this.dependencies.handle.opened;

    if (this.inputs.has(commandId)) this.dialogs.offerLink({ sessionId, linkId, message, url });
  }

  /** Fetches a result that was announced without its content. Stopped work does not wait for it. */
  private async showWhole(announced: EventOf<'tool_finished'>): Promise<void> {
    const { handle, presentation } = this.dependencies;
    if (this.isTurnStopped) return;

    const { signal } = (this.fetching = new AbortController());

    try {
      await presentation.show(await abortable(readStoredResult(handle, announced), signal));
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  private notify(notice: Notice): void {
    const { presentation } = this.dependencies;

    void this.logged('show a notice', presentation.show({ type: 'notice', notice }));
  }

  // Settling

  /** The inputs that still want an answer. */
  private get open(): Input[] {
    return [...this.inputs.values()].filter(({ abandoned }) => !abandoned);
  }

  private async settle({ inputId, outcome, usage }: EventOf<'input_settled'>): Promise<void> {
    const { presentation, clock } = this.dependencies;
    const input = this.inputs.get(inputId);
    if (!input) return;

    input.usage = usage;
    if (!input.abandoned) await presentation.flush();
    this.finish(input, outcome);

    // A cancelled prompt's answer must be out before the first update of the prompt after it.
    if (input.verdict && this.open.some(({ verdict }) => !verdict)) await clock.yield();
  }

  private finish(input: Input, outcome: Outcome): void {
    this.inputs.delete(input.id);
    input.answer.resolve(input.goesOn ? KEPT : (input.verdict ?? outcome));
  }

  // Cancelling

  /** Stops whatever runs now, also if no input of this client started it. */
  cancel(): void {
    if (this.hasLeft) {
      for (const input of this.open) this.cancelInput(input);
      return;
    }

    const { handle } = this.dependencies;

    this.stop(handle.runningTurnId(), this.open, CANCELLED, handle.opened.openInputIds);
    this.dialogs.dismissAll();
    this.fetching?.abort();
  }

  private cancelInput(input: Input): void {
    if (!this.inputs.has(input.id) || input.abandoned || input.verdict === CANCELLED) return;

    if (this.hasLeft) {
      // It is too late to take it out of the inbox.
      if (!input.mayBeInInbox) this.overrule(input, CANCELLED);
    } else if (input.phase === 'arrived') {
      this.overrule(input, CANCELLED);
    } else {
      this.stop(undefined, [input], CANCELLED);
    }
  }

  /** Fails the inputs of the turn that the events have reached, and stops that turn only. */
  private failTurn(error: unknown): void {
    if (this.hasLeft || this.isTurnStopped) return;

    const seen = this.open.filter((input) => input.isSeen);

    if (seen.every((input) => input.sharesOutcome || input.isAcknowledged)) {
      const description = messageOf(error);

      this.notify({ severity: 'error', title: 'The turn was stopped', description });
    }

    this.stop(this.turnId, seen, failed(error));
  }

  private get isTurnStopped(): boolean {
    return this.turnId !== undefined && this.turnId === this.stoppedTurnId;
  }

  /** One that the session has never heard of is answered at once. */
  private overrule(input: Input, verdict: Outcome): void {
    input.overrule(verdict);
    if (!input.isSubmitted) this.finish(input, verdict);
  }

  /** The stop is made at once, so that it comes before any later submission. */
  private stop(
    turnId: string | undefined,
    inputs: readonly Input[],
    verdict: Outcome,
    inheritedIds: readonly string[] = [],
  ): void {
    const { handle, logger } = this.dependencies;
    const submitted = inputs.filter((input) => input.isSubmitted);
    let hasStopped = false;

    this.stoppedTurnId = turnId ?? this.stoppedTurnId;
    for (const input of inputs) this.overrule(input, verdict);

    const inputIds = [...inheritedIds, ...submitted.map(({ id }) => id)];

    this.latestStop = handle.stop({ turnId, inputIds }).then(
      () => void (hasStopped = true),
      (error: unknown) => {
        const wasReplaced = this.replacement && isFailure(error, 'session_ended');

        logger.log('warn', 'Could not stop a turn', { turnId, error: messageOf(error) });

        for (const input of submitted) {
          if (wasReplaced && input.mayBeInInbox) input.verdict = KEPT;
          else input.noteFailedStop(error);
        }
      },
    );

    void this.answerInTime(submitted, verdict, () => hasStopped);
  }

  /** Answers stopped inputs that the session does not settle. */
  private async answerInTime(
    inputs: readonly Input[],
    verdict: Outcome,
    hasStopped: () => boolean,
  ): Promise<void> {
    const { presentation, logger } = this.dependencies;
    const answered = Promise.all(inputs.map(({ answer }) => answer.promise));
    const unanswered = (): Input[] =>
      inputs.filter(({ id, abandoned }) => this.inputs.has(id) && !abandoned);

    // A slow editor has its own limit, and could not read the answer sooner anyway.
    do {
      if (unanswered().length === 0) return;

      await this.waitBriefly(answered);
    } while (hasStopped() && this.isShowing);

    const late = unanswered();
    if (late.length === 0) return;

    // Without a subscription, the session's silence says nothing about it.
    if (!this.hasLeft) logger.log('warn', 'Answered a stopped prompt before its session did');

    for (const input of late) input.abandoned = 'in this turn';

    // The verdict stands even if these cannot be delivered.
    await Promise.allSettled([presentation.endOpenCards(), presentation.flush()]);

    for (const input of late) input.answer.resolve(input.verdict ?? verdict);
  }

  private waitBriefly(work: Promise<unknown>): Promise<void> {
    const { handle, clock } = this.dependencies;

    return waitAtMost(clock, handle.opened.limits.cancelAnswerSeconds * 1000, work);
  }

  // Leaving

  /** Stops the turn and discards pending input. Open inputs are answered as cancelled. */
  async close(): Promise<void> {
    if (this.hasLeft) return this.ended;

    await this.leave(
      () => CANCELLED,
      () => this.dependencies.handle.close(),
    );
  }

  /** Gives way to the handle that `open` makes. If that fails first, this one goes on. */
  async replaceWith(open: () => Promise<SessionHandle>): Promise<SessionHandle> {
    const submitted = this.open.filter((input) => input.isSubmitted);

    // The inbox that the load keeps must show the inputs and the stops that came before it.
    await this.waitBriefly(
      Promise.allSettled([this.latestStop, ...submitted.map(({ admission }) => admission.promise)]),
    );

    const replacement = (this.replacement = new Deferred());
    const unstopped = this.open.filter(({ verdict }) => !verdict);

    const noteSurvivors = (next: SessionHandle): SessionHandle => {
      const { runningTurnId, openInputIds = [] } = next.opened;

      for (const input of unstopped) {
        const isCarriedOn = input.phase === 'taken' && runningTurnId !== undefined;

        input.goesOn = isCarriedOn || openInputIds.includes(input.id);
      }

      return next;
    };

    try {
      const handle = await open().then(noteSurvivors).finally(replacement.resolve);
      await (this.hasLeft ? this.ended : this.giveWay(replacement));

      return handle;
    } catch (error) {
      // The load may have ended this handle before it failed, which a busy pump has yet to learn.
      if ((await hasEnded(this.dependencies.handle)) && !this.hasLeft) {
        void this.logged('detach', this.giveWay(replacement));
      }

      throw error;
    } finally {
      this.replacement = undefined;
    }
  }

  /** Lets go without showing anything more, keeping the inbox. Open inputs fail. */
  detach(cause: Failure = endedFirst()): Promise<void> {
    const { handle, presentation } = this.dependencies;

    presentation.close();

    if (!this.hasLeft) {
      this.retire(() => failed(cause));
      this.answerAll();
      void this.logged('detach', handle.detach()).then(() => this.end.resolve());
    }

    return this.ended;
  }

  private onSubscriptionEnd(verdictOf: (input: Input) => Outcome): void {
    if (this.hasLeft) return;

    const leaving = this.replacement
      ? this.giveWay(this.replacement)
      : this.leave(verdictOf, () => this.dependencies.handle.detach());

    void this.logged('detach', leaving);
  }

  /** A replaced session is wholly destroyed only once its successor has opened, or failed to. */
  private giveWay(replacement: Deferred): Promise<void> {
    return this.leave(
      (input) => (input.mayBeInInbox ? KEPT : CANCELLED),
      () => replacement.promise,
    );
  }

  /** Ends while somebody still listens: the cards end, then the inputs are answered. */
  private async leave(
    verdictOf: (input: Input) => Outcome,
    letGo: () => Promise<void>,
  ): Promise<void> {
    const { presentation, clock } = this.dependencies;

    this.retire(verdictOf);

    const lettingGo = letGo();
    const stopped = this.waitBriefly(lettingGo);

    await Promise.allSettled([presentation.endEverything(), presentation.flush(), stopped]);
    presentation.close();

    // These answers go out before the answer to whatever ended them.
    if (this.answerAll() > 0) await clock.yield();

    await lettingGo.finally(this.end.resolve);
  }

  private retire(verdictOf: (input: Input) => Outcome): void {
    this.hasLeft = true;
    this.dialogs.withdrawAll();
    this.fetching?.abort();

    for (const input of this.open) input.overrule(verdictOf(input));
  }

  /** Each has its verdict by now. Returns how many there were. */
  private answerAll(): number {
    const inputs = [...this.inputs.values()];
    for (const input of inputs) this.finish(input, CANCELLED);

    return inputs.length;
  }
}

function hasEnded(handle: SessionHandle): Promise<boolean> {
  const nothing = handle.transcript(0, 0)[Symbol.asyncIterator]().next();

  return nothing.then(
    () => false,
    (error: unknown) => isFailure(error, 'session_ended'),
  );
}

/** The whole of a result that was announced without its content. */
async function readStoredResult(
  handle: SessionHandle,
  announced: EventOf<'tool_finished'>,
): Promise<SessionEvent> {
  const { seq, callId, agentId } = announced;
  const after = seq === undefined ? handle.opened.watermark : seq - 1;

  for await (const page of handle.transcript(after, seq ?? Number.MAX_SAFE_INTEGER)) {
    for (const event of page) {
      const isResult = event.type === 'tool_finished' && !event.contentOmitted;

      if (isResult && event.callId === callId && event.agentId === agentId) return event;
    }
  }

  throw new Failure(
    'tool_result_missing',
    "A tool's result was announced, but the session's transcript does not hold it. Check what the tool did, then send the prompt again.",
    { data: { callId } },
  );
}
