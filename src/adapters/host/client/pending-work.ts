import type { SessionEvent } from '../../../domain/base/events/session-event.js';
import { Failure } from '../../../domain/base/failure.js';

export function outcomeUnknown(cause: string): Failure {
  return new Failure(
    'outcome_unknown',
    `The shared host ${cause}, so it is not known whether the prompt began. It was not sent twice. Look at the session before you send it again.`,
  );
}

function hostLost(): Failure {
  return new Failure(
    'host_lost',
    'The shared host stopped, and the running turn with it. Nothing stored is lost. Send a prompt to go on with a new host.',
    { retryable: true },
  );
}

function forgotten(): Failure {
  return new Failure(
    'outcome_unknown',
    'The connection to the shared host broke, and the host no longer knows how this prompt ended. It is stored; look at the session before you send it again.',
  );
}

/** What a client has seen begin and not end, so that it can be ended without the host. */
export class PendingWork {
  private readonly inputs = new Set<string>();
  /** Inputs that have been sent, with no word yet that they were stored. */
  private readonly unconfirmed = new Set<string>();
  /** Inputs that the session did not know as open when the client came back. */
  private readonly missing = new Set<string>();
  private readonly questions = new Set<string>();
  private readonly streaming = new Set<string>();
  /** Messages of which more was shown than a dead host may have stored. */
  private readonly cutShort = new Set<string>();

  constructor(private turnId: string | undefined) {}

  get hasMissingInputs(): boolean {
    return this.missing.size > 0;
  }

  expect(inputId: string): void {
    this.inputs.add(inputId);
    this.unconfirmed.add(inputId);
  }

  confirm(inputId: string): void {
    this.unconfirmed.delete(inputId);
  }

  forget(inputId: string): void {
    this.inputs.delete(inputId);
    this.unconfirmed.delete(inputId);
    this.missing.delete(inputId);
  }

  /** Follows an event. Returns false for one that would take back text that has been shown. */
  follow(event: SessionEvent): boolean {
    switch (event.type) {
      case 'message_delta':
        this.streaming.add(event.messageId);
        break;
      case 'assistant_message':
        this.streaming.delete(event.messageId);
        return !(this.cutShort.delete(event.messageId) && event.interrupted);
      case 'input_settled':
        this.forget(event.inputId);
        break;
      case 'interaction_asked':
        this.questions.add(event.interaction.id);
        break;
      case 'interaction_settled':
        this.questions.delete(event.interactionId);
        break;
      case 'turn_started':
      case 'turn_ended':
        this.turnId = event.type === 'turn_started' ? event.turnId : undefined;
        break;
      default:
    }

    return true;
  }

  noteOpenInputs(openInputIds: readonly string[]): void {
    for (const inputId of this.inputs) {
      if (!openInputIds.includes(inputId)) this.missing.add(inputId);
    }
  }

  /** For when the transcript has been read, and has not settled them either. */
  failMissingInputs(): SessionEvent[] {
    return this.fail([...this.missing], forgotten());
  }

  /** The events that a dead host can no longer send. */
  failAll(): SessionEvent[] {
    const { turnId } = this;
    const failure = hostLost();

    const events = [...this.questions].map((interactionId): SessionEvent => ({
      type: 'interaction_settled',
      interactionId,
      answer: { type: 'cancelled' },
    }));

    if (turnId !== undefined) {
      events.push({ type: 'turn_ended', turnId, outcome: { failure: failure.toInfo() } });

      // Someone who only watches has no prompt whose failure would tell them.
      if (this.inputs.size === 0) {
        events.push({ type: 'notice', notice: { severity: 'error', title: failure.message } });
      }
    }

    for (const messageId of this.streaming) this.cutShort.add(messageId);
    this.streaming.clear();
    this.questions.clear();
    this.turnId = undefined;

    events.push(...this.fail([...this.unconfirmed], outcomeUnknown('stopped before it answered')));

    return [...events, ...this.fail([...this.inputs], failure)];
  }

  fail(inputIds: readonly string[], failure: Failure): SessionEvent[] {
    for (const inputId of inputIds) this.forget(inputId);

    const outcome = { failure: failure.toInfo() };

    return inputIds.map((inputId) => ({ type: 'input_settled', inputId, outcome }));
  }
}
