import type { IdPort } from '../../ports/ids.js';
import type {
  Admission,
  OpenedSession,
  SeenTurn,
  SessionHandle,
  StopRequest,
  Submission,
} from '../../ports/runtime.js';
import { gapNotice, Gaps } from '../agent/gaps.js';
import { sessionEnded } from '../agent/journal.js';
import type { Subscription } from '../agent/subscriptions.js';
import type { Answer } from '../base/events/interactions.js';
import type { ContentPart, PromptPart } from '../base/events/messages.js';
import type { SessionEvent, StoredEvent } from '../base/events/session-event.js';
import type { SettingOption } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';
import type { Session } from '../session/session.js';

/** Linked files that one client has uploaded. They are stored with the prompt that names them. */
class StagedArtifacts {
  private readonly staged = new Map<string, ContentPart>();
  private size = 0;

  constructor(
    private readonly ids: IdPort,
    private readonly limits: Limits,
  ) {}

  add(content: ContentPart): string {
    const limit = this.limits.stagedArtifactBytes;
    const size = this.size + approximateSize(content);

    if (size > limit) {
      this.drop();
      throw new Failure(
        'invalid_input',
        `The linked files exceed ${limit} bytes in all. Link fewer.`,
      );
    }

    const id = this.ids.next('artifact');

    this.staged.set(id, content);
    this.size = size;

    return id;
  }

  /** The parts with their artifacts' content in place. */
  claim(parts: readonly PromptPart[]): PromptPart[] {
    return parts.map((part) => {
      if (part.type !== 'link' || part.artifactId === undefined) return part;

      const content = this.staged.get(part.artifactId);
      if (!content) {
        throw new Failure(
          'invalid_input',
          `The upload of ${part.uri} is gone. Send the prompt again.`,
        );
      }

      this.staged.delete(part.artifactId);
      this.size -= approximateSize(content);

      return { ...part, content };
    });
  }

  drop(): void {
    this.staged.clear();
    this.size = 0;
  }
}

interface ResidentHandleDependencies {
  readonly session: Session;
  readonly subscription: Subscription;
  readonly opened: OpenedSession;
  /** How many lost records the client has been told of. */
  readonly missingRecords?: number;
  readonly ids: IdPort;
  readonly isDraining: () => boolean;
  /** Runs `first`, ends the subscription, and releases the session if nothing else keeps it. */
  readonly leave: (first?: () => Promise<void>) => Promise<void>;
}

/** A client's hold on a session in this process. Nothing is copied or serialised. */
export class ResidentHandle implements SessionHandle {
  readonly opened: OpenedSession;
  private readonly artifacts: StagedArtifacts;
  private knowsOfGaps: boolean;
  private leaving: Promise<void> | undefined;

  constructor(private readonly dependencies: ResidentHandleDependencies) {
    this.opened = dependencies.opened;
    this.knowsOfGaps = Boolean(dependencies.missingRecords);
    this.artifacts = new StagedArtifacts(dependencies.ids, this.opened.limits);
  }

  runningTurnId(): string | undefined {
    return this.dependencies.session.runningTurnId;
  }

  next(): Promise<readonly SessionEvent[] | undefined> {
    return this.dependencies.subscription.next();
  }

  async *transcript(after: number, upTo: number): AsyncIterable<readonly StoredEvent[]> {
    const { history } = await this.use(({ state }) => state);
    const gaps = new Gaps(after);

    try {
      for await (const page of history.all({ after, upTo, isForDisplay: true })) {
        gaps.follow(page);
        yield page;
      }
    } finally {
      // A load reads only from the last snapshot on, so earlier gaps come to light here.
      if (gaps.missing > 0 && !this.knowsOfGaps) {
        this.knowsOfGaps = true;
        this.dependencies.subscription.push({ type: 'notice', notice: gapNotice() });
      }
    }
  }

  ready(): void {
    const { session, subscription } = this.dependencies;

    if (!this.hasEnded()) session.ready(subscription);
  }

  setAway(isAway: boolean): void {
    const { session, subscription } = this.dependencies;

    if (!this.hasEnded()) session.setAway(subscription, isAway);
  }

  upload(content: ContentPart, signal: AbortSignal): Promise<string> {
    return this.use(() => {
      signal.throwIfAborted();

      return this.artifacts.add(content);
    });
  }

  submit(submission: Submission): Promise<Admission> {
    const { subscription, isDraining } = this.dependencies;

    if (isDraining()) {
      const message = 'The server is stopping, and did not take this. Send it again in a moment.';

      return Promise.reject(new Failure('draining', message, { retryable: true }));
    }

    return this.use((session) =>
      session.submit(subscription, {
        ...submission,
        parts: this.artifacts.claim(submission.parts),
      }),
    );
  }

  stop(request: StopRequest): Promise<void> {
    this.artifacts.drop();

    return this.use((session) => session.stop(request));
  }

  stopSubagent(agentId: string): Promise<void> {
    return this.use((session) => session.stopSubagent(agentId));
  }

  cancelCall(callId: string): Promise<void> {
    return this.use((session) => session.cancelCall(callId));
  }

  answer(interactionId: string, answer: Answer): Promise<void> {
    return this.use((session) =>
      session.answer(this.dependencies.subscription, interactionId, answer),
    );
  }

  configure(optionId: string, value: string): Promise<readonly SettingOption[]> {
    return this.use((session) => session.configure(optionId, value));
  }

  close({ turnId }: SeenTurn = { turnId: this.runningTurnId() }): Promise<void> {
    const { session, subscription, leave } = this.dependencies;

    return (this.leaving ??= leave(() => session.withdraw(subscription, turnId)));
  }

  detach(): Promise<void> {
    return (this.leaving ??= this.dependencies.leave());
  }

  private hasEnded(): boolean {
    return this.leaving !== undefined || this.dependencies.subscription.hasEnded;
  }

  private async use<T>(action: (session: Session) => T | Promise<T>): Promise<T> {
    if (this.hasEnded()) throw this.dependencies.subscription.loss ?? sessionEnded();

    return await action(this.dependencies.session);
  }
}
