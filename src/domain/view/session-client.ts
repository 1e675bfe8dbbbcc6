import type { ClockPort } from '../../ports/clock.js';
import type { DialogPort } from '../../ports/dialog.js';
import type { IdPort } from '../../ports/ids.js';
import type { LoggerPort } from '../../ports/logger.js';
import type { Admission, SessionHandle, Submission } from '../../ports/runtime.js';
import { abortable, Deferred, onAbort } from '../base/async.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { Notice, Outcome } from '../base/events/values.js';
import { CANCELLED, Failure, isFailure, messageOf } from '../base/failure.js';
import { type ArrivalOptions, Arrivals } from './arrivals.js';
import { Dialogs } from './dialogs.js';
import {
  type Claim,
  endedFirst,
  failed,
  type Input,
  KEPT,
  OpenInputs,
  type Receipt,
} from './open-inputs.js';
import { Position } from './position.js';
import type { Presentation } from './presentation.js';
import { PromptBudget } from './prompt.js';
import { Stops } from './stops.js';

interface SessionClientDependencies {
  readonly handle: SessionHandle;
  readonly presentation: Presentation;
  readonly dialog: DialogPort;
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly logger: LoggerPort;
}

interface SubmitOptions extends ArrivalOptions {
  /** Cancels this input, and a turn that it is part of. */
  readonly signal?: AbortSignal;
  /** Its sender waits only until it is stored, and is then shown it as if it were another's. */
  readonly isAcknowledged?: boolean;
}

const SETTLING = new Set<SessionEvent['type']>([
  'input_settled',
  'turn_ended',
  'input_discarded',
  'inbox_held',
  'resume_changed',
]);

/**
 * One client's side of one session, for an editor and for the library alike. It submits inputs in
 * the order of their arrival, pumps events to its presentation, cancels, and answers each input
 * exactly once, even if the session hangs.
 */
export class SessionClient {
  /** Why it has ended, if the session was lost to another owner. */
  loss: Failure | undefined;
  readonly position: Position;

  private readonly inputs: OpenInputs;
  private readonly stops: Stops;
  private readonly arrivals: Arrivals;
  private readonly dialogs: Dialogs;
  /** Whether the events are held up by the presentation, not by the session. */
  private isShowing = false;
  private fetching: AbortController | undefined;

  /** While another handle is being opened. Resolves to it, unless that fails. */
  private replacement: Deferred<SessionHandle | undefined> | undefined;
  private hasLeft = false;
  private readonly end = new Deferred();

  constructor(private readonly dependencies: SessionClientDependencies) {
    const { handle, presentation, dialog, ids, clock, logger } = dependencies;

    this.position = new Position(handle.opened);
    this.arrivals = new Arrivals(handle);
    this.inputs = new OpenInputs(`${ids.next('input')}_`);
    this.stops = new Stops({
      handle,
      presentation,
      clock,
      logger,
      inputs: this.inputs,
      isLive: () => this.isLive,
      isShowing: () => this.isShowing,
      isBeingReplaced: () => this.replacement !== undefined,
    });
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

  /** Whether a turn runs, or an input awaits its answer. */
  get isBusy(): boolean {
    return this.position.turnId !== undefined || this.inputs.unanswered.length > 0;
  }

  /** Resolves once every input is answered and the session has been let go of. */
  get ended(): Promise<void> {
    return this.end.promise;
  }

  /** Whether its sender waits for its outcome, or did, and so needs no echo of it. */
  isOwn(inputId: string): boolean {
    return this.inputs.isOwn(inputId);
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
  submit(
    request: Omit<Submission, 'inputId'> & Partial<Submission>,
    options: SubmitOptions = {},
  ): Receipt {
    const { signal, isAcknowledged = false } = options;
    const budget = PromptBudget.check(request.parts, this.dependencies.handle.opened.limits);
    if (this.hasLeft) throw this.loss ?? endedFirst();

    const input = this.inputs.add(isAcknowledged, request.inputId);
    const cancel = (): void => this.cancelInput(input);

    if (signal) {
      const unlisten = onAbort(signal, cancel);

      (isAcknowledged ? input.stored : input.answer).promise.then(unlisten, unlisten);
    }

    this.arrivals.handOver(input, { ...request, inputId: input.id }, budget, options).then(
      (admission) => {
        input.admission.resolve(admission);
        input.stored.resolve(admission);
        if (request.isSteering) this.followSteering(input, admission);
        // The session never settles what it has not stored.
        if (admission !== 'started' && admission !== 'injected')
          this.inputs.finish(input, { stopReason: 'end_turn' });
      },
      (error: unknown) => {
        input.admission.reject(error);
        input.stored.reject(error);
        if (input.verdict === KEPT) input.verdict = undefined;
        this.inputs.finish(input, failed(error));
      },
    );

    return input.receipt(cancel);
  }

  /** Steering is answered when it is stored, so a failure of its own work is shown instead. */
  private followSteering(input: Input, admission: Admission): void {
    if (input.verdict) return;

    input.wasInjected = admission === 'injected';
    if (this.dependencies.presentation.tellsStates) return;

    void input.answer.promise.then((outcome) => {
      if (!('failure' in outcome) || input.sharesOutcome) return;

      const title = input.phase === 'command' ? 'The command failed' : 'The turn failed';

      this.notify({ severity: 'error', title, description: outcome.failure.message });
    });
  }

  // Coming back

  /** Takes on an input that this client sent on an earlier connection. */
  adopt(inputId: string): Claim {
    const input = this.inputs.adopt(inputId);

    return input.receipt(() => this.cancelInput(input));
  }

  /** Follows an event from before the watermark, and shows it if the client has missed it. */
  async recall(event: SessionEvent, isMissed: boolean): Promise<void> {
    if (this.hasLeft) throw endedFirst();

    if (isMissed) {
      // As in a replay, what cannot be shown is left out.
      await this.logged('show a missed event', this.take(event));
    } else {
      this.follow(event);
      if (SETTLING.has(event.type)) await this.settleBy(event);
    }
  }

  endRecall(): void {
    const { runningCommandIds = [] } = this.dependencies.handle.opened;

    this.inputs.endAdoption(this.position.turnId !== undefined, runningCommandIds);
  }

  // Pumping

  /** Lets the session go on, and shows its events until either side ends. */
  start(): void {
    this.dependencies.handle.ready();

    this.pump().then(
      () => this.onSubscriptionEnd(failed(endedFirst()), KEPT),
      (error: unknown) => {
        if (isFailure(error, 'session_lost')) this.loss = error;
        this.onSubscriptionEnd(failed(error));
      },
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

    if (this.position.endsThePast(event)) return;

    if (this.inputs.isLeftOver(event)) {
      if (event.type === 'interaction_asked') this.dialogs.dismiss(event.interaction.id);
      return;
    }

    if (event.type === 'interaction_asked') return this.ask(event);
    if (event.type === 'link_offered') this.offerLink(event);

    await this.dependencies.presentation.show(event);

    if (SETTLING.has(event.type)) await this.settleBy(event);
    if (event.type === 'tool_finished' && event.contentOmitted) await this.showWhole(event);
  }

  private follow(event: SessionEvent): void {
    this.position.follow(event);

    if (event.type === 'interaction_settled') this.dialogs.withdraw(event.interactionId);
    if (event.type === 'link_ended') this.dialogs.withdraw(event.linkId);
    if (event.agentId === undefined) this.inputs.follow(event);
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

  private async settleBy(event: SessionEvent): Promise<void> {
    if (event.type === 'input_settled') await this.settle(event);

    for (const settlement of this.inputs.adoptedEndedBy(event)) await this.settle(settlement);
  }

  private async settle({ inputId, outcome, usage }: EventOf<'input_settled'>): Promise<void> {
    const { presentation, clock } = this.dependencies;
    const input = this.inputs.get(inputId);
    if (!input) return;

    input.usage = usage;
    await presentation.flush();

    // A prompt that failed stays in the inbox, until the cancel or close that came since is stored.
    if (input.verdict === CANCELLED && input.mayBeInInbox && 'failure' in outcome) {
      if (this.hasLeft) return;

      await this.stops.waitBriefly(Promise.resolve(this.stops.latest));
    }

    this.inputs.finish(input, outcome);

    // A cancelled prompt's answer must be out before the first update of the prompt after it.
    if (input.verdict && this.inputs.unanswered.some(({ verdict }) => !verdict))
      await clock.yield();
  }

  // Cancelling

  /** Stops whatever runs now, also if no input of this client started it. */
  cancel(): void {
    if (this.hasLeft) {
      for (const input of this.inputs.unanswered) this.cancelInput(input);
      return;
    }

    const { handle } = this.dependencies;

    this.stops.stop(
      handle.runningTurnId(),
      this.inputs.unanswered,
      CANCELLED,
      handle.opened.openInputIds,
    );
    this.dialogs.dismissAll();
    this.fetching?.abort();
  }

  private cancelInput(input: Input): void {
    if (!this.inputs.has(input.id) || input.abandoned || input.verdict === CANCELLED) return;

    if (this.hasLeft) {
      // It is too late to take it out of the inbox.
      if (!input.mayBeInInbox) this.inputs.overrule(input, CANCELLED);
    } else if (input.phase === 'arrived') {
      this.inputs.overrule(input, CANCELLED);
    } else {
      this.stops.stop(undefined, [input], CANCELLED);
    }
  }

  /** Fails the inputs of the turn that the events have reached, and stops that turn only. */
  private failTurn(error: unknown): void {
    if (this.hasLeft || this.isTurnStopped) return;

    const seen = this.inputs.unanswered.filter((input) => input.isSeen);
    const isTold = this.dependencies.presentation.failTurn?.(failed(error));

    if (!isTold && seen.every((input) => input.sharesOutcome || input.isAcknowledged)) {
      const description = messageOf(error);

      this.notify({ severity: 'error', title: 'The turn was stopped', description });
    }

    this.stops.stop(this.position.turnId, seen, failed(error));
  }

  private get isTurnStopped(): boolean {
    const { turnId } = this.position;

    return turnId !== undefined && turnId === this.stops.turnId;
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
    const submitted = this.inputs.unanswered.filter((input) => input.isSubmitted);

    // The inbox that the load keeps must show the inputs and the stops that came before it.
    await this.stops.waitBriefly(
      Promise.allSettled([
        this.stops.latest,
        ...submitted.map(({ admission }) => admission.promise),
      ]),
    );

    const replacement = (this.replacement = new Deferred<SessionHandle | undefined>());
    const unstopped = this.inputs.unanswered.filter(({ verdict }) => !verdict);

    const noteSurvivors = (next: SessionHandle): SessionHandle => {
      for (const input of unstopped) input.noteSuccessor(next.opened);
      replacement.resolve(next);

      return next;
    };

    try {
      const handle = await open()
        .then(noteSurvivors)
        .finally(() => replacement.resolve(undefined));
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

      const leaving = [this.answerOnceStopped(), this.logged('detach', handle.detach())];

      void Promise.all(leaving).then(() => this.end.resolve());
    }

    return this.ended;
  }

  /** A prompt in the inbox is sure never to run only when its cancel has been stored. */
  private async answerOnceStopped(): Promise<void> {
    const { inputs, stops } = this;

    if (inputs.unanswered.some((input) => input.verdict === CANCELLED && input.mayBeInInbox)) {
      await stops.waitBriefly(Promise.resolve(stops.latest));
    }

    inputs.answerAll();
  }

  private onSubscriptionEnd(loss: Outcome, ifInInbox = loss): void {
    if (this.hasLeft) return;

    const { handle, presentation } = this.dependencies;
    const verdictOf = (input: Input): Outcome => (input.mayBeInInbox ? ifInInbox : loss);
    const leaving = this.replacement
      ? this.giveWay(this.replacement)
      : this.leave(
          verdictOf,
          () => handle.detach(),
          () => presentation.endEverything(loss),
        );

    void this.logged('detach', leaving);
  }

  /** A replaced session is wholly destroyed only once its successor has opened, or failed to. */
  private giveWay({ promise: successor }: Deferred<SessionHandle | undefined>): Promise<void> {
    return this.leave(
      (input) => (input.mayBeInInbox ? KEPT : CANCELLED),
      () => successor.then(() => undefined),
      () => this.endUnlessTakenOver(successor),
    );
  }

  /** A client that follows states is told by the successor what goes on, so that is not ended here. */
  private async endUnlessTakenOver(successor: Promise<SessionHandle | undefined>): Promise<void> {
    const { presentation } = this.dependencies;
    const next = presentation.tellsStates ? await successor : undefined;
    if (!next) return presentation.endEverything();

    const { runningTurnId, runningCommandIds = [], background = [] } = next.opened;
    const goesOn =
      runningTurnId !== undefined ||
      runningCommandIds.length > 0 ||
      background.some(({ kind }) => kind === 'command');

    await this.logged('show the last events', this.showUpTo(next));
    await (goesOn
      ? presentation.show({ type: 'background_changed', work: [...background] })
      : presentation.endEverything());
  }

  /** Shows what this handle had yet to bring when it ended. To the successor that is history. */
  private async showUpTo(successor: SessionHandle): Promise<void> {
    for await (const page of successor.transcript(this.position.seq, successor.opened.watermark)) {
      for (const event of page) {
        this.follow(event);

        // Text was announced before it was stored, and the whole message brings the rest.
        if (event.type === 'message_delta') continue;
        if (this.position.endsThePast(event) || this.inputs.isLeftOver(event)) continue;

        await this.dependencies.presentation.show(event);
      }
    }
  }

  /** Ends while somebody still listens: the cards end, then the inputs are answered. */
  private async leave(
    verdictOf: (input: Input) => Outcome,
    letGo: () => Promise<void>,
    endShown = (): Promise<void> => this.dependencies.presentation.endEverything(),
  ): Promise<void> {
    const { presentation, clock } = this.dependencies;

    this.retire(verdictOf);

    const lettingGo = letGo();
    const stopped = this.stops.waitBriefly(lettingGo);
    const flush = (): Promise<void> => presentation.flush();

    await Promise.allSettled([endShown().then(flush, flush), stopped]);
    presentation.close();

    // These answers go out before the answer to whatever ended them.
    if (this.inputs.answerAll() > 0) await clock.yield();

    await lettingGo.finally(this.end.resolve);
  }

  private retire(verdictOf: (input: Input) => Outcome): void {
    this.hasLeft = true;
    this.dialogs.withdrawAll();
    this.fetching?.abort();

    for (const input of this.inputs.unanswered) input.overrule(verdictOf(input));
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
