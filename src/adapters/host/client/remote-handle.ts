import { sessionEnded } from '../../../domain/agent/journal.js';
import { abortable, onAbort, reasonOf, Sequencer } from '../../../domain/base/async.js';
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
import { admit } from './admission.js';
import { EventStream } from './event-stream.js';
import { type Seat, Tether, type TetherDependencies } from './tether.js';
import { Unfinished } from './unfinished.js';

interface RemoteHandleDependencies extends Omit<TetherDependencies, 'onSeated' | 'onHostLost'> {
  readonly limits: Limits;
  readonly onEnd: () => void;
}

/** A hold on a session in the shared host. It outlives lost links, and the host itself. */
export class RemoteHandle implements SessionHandle {
  readonly opened: OpenedSession;

  private readonly tether: Tether;
  private readonly unfinished: Unfinished;
  private readonly stream: EventStream;
  /** Keeps submissions and stops in order, also when one has to be sent again. */
  private readonly order = new Sequencer();
  private closing: Promise<void> | undefined;

  constructor(
    seat: Seat,
    private readonly dependencies: RemoteHandleDependencies,
  ) {
    const unfinished = new Unfinished(seat.opened.runningTurnId);

    const tether = new Tether(seat, {
      ...dependencies,
      onSeated: ({ opened }) => {
        unfinished.noteOpenInputs(opened.openInputIds ?? []);
        this.stream.insert([{ type: 'options_changed', options: [...opened.options] }]);
      },
      onHostLost: () => this.stream.insert(unfinished.failAll()),
    });

    this.opened = seat.opened;
    this.tether = tether;
    this.unfinished = unfinished;
    this.stream = new EventStream(seat.opened.watermark, { ...dependencies, tether, unfinished });

    onAbort(tether.signal, dependencies.onEnd);
  }

  runningTurnId(): string | undefined {
    return this.tether.runningTurnId;
  }

  next(): Promise<readonly SessionEvent[] | undefined> {
    return this.stream.next();
  }

  async *transcript(from: number, upTo: number): AsyncIterable<readonly StoredEvent[]> {
    for (let after = from; after < upTo;) {
      const range = await this.insist(protocol.READ, { after, upTo });
      if (range.length > 0) yield range;

      after = range.at(-1)?.seq ?? upTo;
    }
  }

  ready(): void {
    this.tether.setReady(true);
  }

  upload(content: ContentPart, signal: AbortSignal): Promise<string> {
    if (signal.aborted) return Promise.reject(reasonOf(signal));

    return abortable(this.insist(protocol.UPLOAD, { content }), signal);
  }

  async submit(submission: Submission): Promise<Admission> {
    const { tether, unfinished } = this;

    try {
      // What comes next waits only until this has been sent, not until it is answered.
      const { answer } = await this.inOrder(async () => {
        const seat = await this.dependencies.line.persist(() => tether.revived());

        unfinished.expect(submission.inputId);

        return { answer: admit(seat, submission, { ...this.dependencies, tether }) };
      });

      const admission = await answer;
      if (admission === 'not_running') unfinished.forget(submission.inputId);
      else unfinished.confirm(submission.inputId);

      return admission;
    } catch (error) {
      // A caller that has given up on the answer waits for the settlement instead.
      this.stream.insert(unfinished.fail([submission.inputId], Failure.from(error)));
      throw error;
    }
  }

  stop(request: StopRequest): Promise<void> {
    return this.inOrder(() => this.tell(protocol.STOP, { request }));
  }

  stopSubagent(agentId: string): Promise<void> {
    return this.tell(protocol.STOP_SUBAGENT, { agentId });
  }

  answer(interactionId: string, answer: Answer): Promise<void> {
    return this.tell(protocol.ANSWER, { interactionId, answer });
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.insist(protocol.CONFIGURE, { optionId, value });
  }

  close(seen: SeenTurn = { turnId: this.runningTurnId() }): Promise<void> {
    // If the session has to be opened again for this, its waiting input must not start a turn.
    this.tether.setReady(false);

    return (this.closing ??= this.closeAndEnd(seen));
  }

  detach(): Promise<void> {
    this.tether.end();

    return Promise.resolve();
  }

  private async closeAndEnd(seen: SeenTurn): Promise<void> {
    try {
      await this.inOrder(() => this.insist(protocol.CLOSE, seen));
    } catch (error) {
      const isGone = isFailure(error, 'session_ended') || isFailure(error, 'unknown_session');
      if (!isGone) throw error;
    } finally {
      this.tether.end();
    }
  }

  private inOrder<T>(task: () => Promise<T>): Promise<T> {
    return this.closing ? Promise.reject(sessionEnded()) : this.order.run(task);
  }

  /** A request that is safe to repeat, and worth starting a new host for. */
  private insist<Params, Result>(
    method: Method<Params & { seat: string }, Result>,
    params: Params,
  ): Promise<Result> {
    return this.dependencies.line.persist(async () =>
      this.send(await this.tether.revived(), method, params),
    );
  }

  /** A request that is safe to repeat, about work that a dead host has taken with it. */
  private tell<Params>(
    method: Method<Params & { seat: string }, unknown>,
    params: Params,
  ): Promise<void> {
    return this.dependencies.line.persist(async () => {
      const seat = await this.tether.current();

      if (seat) await this.send(seat, method, params);
    });
  }

  private send<Params, Result>(
    { peer, id }: Seat,
    method: Method<Params & { seat: string }, Result>,
    params: Params,
  ): Promise<Result> {
    const seconds = this.dependencies.limits.hostAnswerSeconds;

    // The answer to a close follows the end of the subscription, and must still be heard.
    const signal = this.closing ? undefined : this.tether.signal;

    return peer.request(method, { ...params, seat: id }, { signal, seconds });
  }
}
