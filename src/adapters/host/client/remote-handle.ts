import { sessionEnded } from '../../../domain/agent/journal.js';
import {
  abortable,
  onAbort,
  reasonOf,
  Sequencer,
  sleep,
  withDeadline,
} from '../../../domain/base/async.js';
import type { Answer } from '../../../domain/base/events/interactions.js';
import type { ContentPart } from '../../../domain/base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../../../domain/base/events/session-event.js';
import type { SettingOption } from '../../../domain/base/events/values.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type {
  Admission,
  OpenedSession,
  SeenTurn,
  SessionHandle,
  StopRequest,
  Submission,
} from '../../../ports/runtime.js';
import * as protocol from '../protocol.js';
import type { Method } from '../protocol.js';
import { LINK_LOST } from '../rpc-channel.js';
import { EventStream } from './event-stream.js';
import { outcomeUnknown, PendingWork } from './pending-work.js';
import { Resubscriber, type ResubscriberDependencies, type Subscription } from './resubscriber.js';

const UNANSWERED = 'host_silent';

interface RemoteHandleDependencies extends Omit<
  ResubscriberDependencies,
  'onResubscribed' | 'onHostLost'
> {
  readonly limits: Limits;
  readonly onEnd: () => void;
}

/** A session in the shared host. It outlives lost links, and the host itself. */
export class RemoteHandle implements SessionHandle {
  readonly opened: OpenedSession;

  private readonly resubscriber: Resubscriber;
  private readonly pending: PendingWork;
  private readonly stream: EventStream;
  /** Keeps submissions and stops in order, also when one has to be sent again. */
  private readonly order = new Sequencer();
  private closing: Promise<void> | undefined;

  constructor(
    subscription: Subscription,
    private readonly dependencies: RemoteHandleDependencies,
  ) {
    const { opened } = subscription;
    const pending = new PendingWork(opened.runningTurnId);

    const resubscriber = new Resubscriber(subscription, {
      ...dependencies,
      onResubscribed: ({ openInputIds = [], options, background = [] }) => {
        pending.noteOpenInputs(openInputIds);
        this.stream.insert([
          { type: 'options_changed', options: [...options] },
          { type: 'background_changed', work: [...background] },
        ]);
      },
      onHostLost: () =>
        this.stream.insert([{ type: 'background_changed', work: [] }, ...pending.failAll()]),
    });

    this.opened = opened;
    this.resubscriber = resubscriber;
    this.pending = pending;
    this.stream = new EventStream(opened.watermark, resubscriber, pending, dependencies.limits);

    onAbort(resubscriber.signal, dependencies.onEnd);
  }

  runningTurnId(): string | undefined {
    return this.resubscriber.runningTurnId;
  }

  next(): Promise<readonly SessionEvent[] | undefined> {
    return this.stream.next();
  }

  async *transcript(from: number, upTo: number): AsyncIterable<readonly StoredEvent[]> {
    for (let after = from; after < upTo;) {
      const range = await this.request(protocol.READ, { after, upTo });
      if (range.length > 0) yield range;

      after = range.at(-1)?.seq ?? upTo;
    }
  }

  ready(): void {
    this.resubscriber.setReady(true);
  }

  setAway(isAway: boolean): void {
    this.resubscriber.setAway(isAway);
  }

  upload(content: ContentPart, signal: AbortSignal): Promise<string> {
    if (signal.aborted) return Promise.reject(reasonOf(signal));

    return abortable(this.request(protocol.UPLOAD, { content }), signal);
  }

  async submit(submission: Submission): Promise<Admission> {
    const { resubscriber, pending } = this;

    try {
      // What comes next waits only until this has been sent, not until it is answered.
      const { answer } = await this.inOrder(async () => {
        const subscription = await this.dependencies.connector.retrying(() =>
          resubscriber.currentOrRestart(),
        );

        pending.expect(submission.inputId);

        return { answer: this.admit(subscription, submission) };
      });

      const admission = await answer;
      if (admission === 'started' || admission === 'injected') pending.confirm(submission.inputId);
      else pending.forget(submission.inputId);

      return admission;
    } catch (error) {
      // A caller that has given up on the answer waits for the settlement instead.
      this.stream.insert(pending.fail([submission.inputId], Failure.from(error)));
      throw error;
    }
  }

  stop(request: StopRequest): Promise<void> {
    return this.inOrder(() => this.requestIfRunning(protocol.STOP, { request }));
  }

  stopSubagent(agentId: string): Promise<void> {
    return this.requestIfRunning(protocol.STOP_SUBAGENT, { agentId });
  }

  async cancelCall(callId: string): Promise<void> {
    await this.request(protocol.CANCEL_CALL, { callId });
  }

  answer(interactionId: string, answer: Answer): Promise<void> {
    return this.requestIfRunning(protocol.ANSWER, { interactionId, answer });
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.request(protocol.CONFIGURE, { optionId, value });
  }

  close(seen: SeenTurn = { turnId: this.runningTurnId() }): Promise<void> {
    // If the session has to be opened again for this, its waiting input must not start a turn.
    this.resubscriber.setReady(false);

    return (this.closing ??= this.closeAndEnd(seen));
  }

  detach(): Promise<void> {
    this.resubscriber.end();

    return Promise.resolve();
  }

  private async closeAndEnd(seen: SeenTurn): Promise<void> {
    try {
      await this.inOrder(() => this.request(protocol.CLOSE, seen));
    } catch (error) {
      const isGone = isFailure(error, 'session_ended') || isFailure(error, 'unknown_session');
      if (!isGone) throw error;
    } finally {
      this.resubscriber.end();
    }
  }

  private inOrder<T>(task: () => Promise<T>): Promise<T> {
    return this.closing ? Promise.reject(sessionEnded()) : this.order.run(task);
  }

  /** A request that is safe to repeat, and worth starting a new host for. */
  private request<Params, Result>(
    method: Method<Params & { subscriptionId: string }, Result>,
    params: Params,
  ): Promise<Result> {
    return this.dependencies.connector.retrying(async () =>
      this.send(await this.resubscriber.currentOrRestart(), method, params),
    );
  }

  /** A request that is safe to repeat, about work that a dead host has taken with it. */
  private requestIfRunning<Params>(
    method: Method<Params & { subscriptionId: string }, unknown>,
    params: Params,
  ): Promise<void> {
    return this.dependencies.connector.retrying(async () => {
      const subscription = await this.resubscriber.current();

      if (subscription) await this.send(subscription, method, params);
    });
  }

  private send<Params, Result>(
    { channel, id }: Subscription,
    method: Method<Params & { subscriptionId: string }, Result>,
    params: Params,
  ): Promise<Result> {
    const seconds = this.dependencies.limits.hostAnswerSeconds;

    // The answer to a close follows the end of the subscription, and must still be heard.
    const signal = this.closing ? undefined : this.resubscriber.signal;

    return channel.request(method, { ...params, subscriptionId: id }, { signal, seconds });
  }

  /** Sends a submission, at once and only once. If the answer is lost, asks what became of it. */
  private async admit(
    { channel, id, hostId }: Subscription,
    submission: Submission,
  ): Promise<Admission> {
    const { clock, limits } = this.dependencies;

    const admission = await this.answerWithin(limits.admissionSeconds, (signal) =>
      channel.request(protocol.SUBMIT, { subscriptionId: id, submission }, { signal }),
    );
    if (admission) return admission;

    for (let query = 0; query < limits.admissionQueries; query += 1) {
      const endsAt = clock.now() + limits.admissionQuerySeconds * 1000;

      const answer = await this.answerWithin(limits.admissionQuerySeconds, async (signal) => {
        const now = await this.resubscriber.current();
        if (now?.hostId !== hostId) throw outcomeUnknown('stopped before it answered');

        return now.channel.request(protocol.QUERY, { inputId: submission.inputId }, { signal });
      });

      if (answer === 'not_found') throw notFound();
      if (answer) return answer;

      await sleep(clock, Math.max(endsAt - clock.now(), 0), this.resubscriber.signal);
    }

    throw outcomeUnknown('does not answer');
  }

  /** Undefined if no answer came. A refusal is an answer, and rejects. */
  private async answerWithin<T>(
    seconds: number,
    ask: (signal: AbortSignal) => Promise<T>,
  ): Promise<T | undefined> {
    const { clock } = this.dependencies;
    const { signal } = this.resubscriber;
    const failure = (): Failure => new Failure(UNANSWERED, 'The shared host did not answer.');

    try {
      return await withDeadline({ clock, ms: seconds * 1000, signal, failure }, ask);
    } catch (error) {
      if (isFailure(error, LINK_LOST) || isFailure(error, UNANSWERED)) return undefined;

      throw error;
    }
  }
}

function notFound(): Failure {
  return new Failure(
    'not_admitted',
    'The prompt did not reach the shared host, and nothing was started. Send it again.',
    { retryable: true },
  );
}
