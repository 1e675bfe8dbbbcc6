import type {
  Admission,
  OpenedSession,
  SeenTurn,
  SessionHandle,
  StopRequest,
  Submission,
} from '../../ports/runtime.js';
import type { Seat } from '../agent/audience.js';
import { sessionEnded } from '../agent/journal.js';
import type { Answer } from '../base/events/interactions.js';
import type { ContentPart } from '../base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { SettingOption } from '../base/events/values.js';
import type { Session } from '../session/session.js';
import type { StagedArtifacts } from '../session/staged-artifacts.js';

const EVENTS_PER_PAGE = 256;

export interface ResidentHandleDependencies {
  readonly session: Session;
  readonly seat: Seat;
  readonly opened: OpenedSession;
  readonly artifacts: StagedArtifacts;
  /** Runs `first`, gives up the seat, and releases the session if nothing else keeps it. */
  readonly leave: (first?: () => Promise<void>) => Promise<void>;
}

/** A client's hold on a session in this process. Nothing is copied or serialised. */
export class ResidentHandle implements SessionHandle {
  readonly opened: OpenedSession;
  private leaving: Promise<void> | undefined;

  constructor(private readonly dependencies: ResidentHandleDependencies) {
    this.opened = dependencies.opened;
  }

  runningTurnId(): string | undefined {
    return this.dependencies.session.runningTurnId;
  }

  next(): Promise<readonly SessionEvent[] | undefined> {
    return this.dependencies.seat.subscription.next();
  }

  async *transcript(after: number, upTo: number): AsyncIterable<readonly StoredEvent[]> {
    const { events } = await this.use((session) => session.state);
    const end = events.findLastIndex((event) => event.seq <= upTo) + 1;

    for (
      let from = events.findLastIndex((event) => event.seq <= after) + 1;
      from < end;
      from += EVENTS_PER_PAGE
    ) {
      yield events.slice(from, Math.min(from + EVENTS_PER_PAGE, end));
    }
  }

  ready(): void {
    const { session, seat } = this.dependencies;

    if (!this.hasEnded()) session.ready(seat);
  }

  upload(content: ContentPart, signal: AbortSignal): Promise<string> {
    return this.use(() => {
      signal.throwIfAborted();

      return this.dependencies.artifacts.add(content);
    });
  }

  submit(submission: Submission): Promise<Admission> {
    const { seat, artifacts } = this.dependencies;

    return this.use((session) =>
      session.submit(seat, { ...submission, parts: artifacts.claim(submission.parts) }),
    );
  }

  stop(request: StopRequest): Promise<void> {
    this.dependencies.artifacts.drop();

    return this.use((session) => session.stop(request));
  }

  stopSubagent(agentId: string): Promise<void> {
    return this.use((session) => session.stopSubagent(agentId));
  }

  answer(interactionId: string, answer: Answer): Promise<void> {
    return this.use((session) => session.answer(this.dependencies.seat, interactionId, answer));
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.use((session) => session.configure(optionId, value));
  }

  close({ turnId }: SeenTurn = { turnId: this.runningTurnId() }): Promise<void> {
    const { session, seat, leave } = this.dependencies;

    return (this.leaving ??= leave(() => session.withdraw(seat, turnId)));
  }

  detach(): Promise<void> {
    return (this.leaving ??= this.dependencies.leave());
  }

  private hasEnded(): boolean {
    return this.leaving !== undefined || this.dependencies.seat.subscription.hasEnded;
  }

  private async use<T>(action: (session: Session) => T | Promise<T>): Promise<T> {
    if (this.hasEnded()) throw sessionEnded();

    return await action(this.dependencies.session);
  }
}
