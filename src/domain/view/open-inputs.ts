import type { Admission, OpenedSession } from '../../ports/runtime.js';
import { cancelled, Deferred } from '../base/async.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { Outcome, WorkUsage } from '../base/events/values.js';
import { CANCELLED, Failure, messageOf } from '../base/failure.js';
import { Recent } from '../base/recent.js';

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

/** Ends the id of an acknowledged input, so that no table has to remember it. */
const ECHOED = '_echoed';

export function failed(error: unknown): Outcome {
  return { failure: Failure.from(error).toInfo() };
}

export function endedFirst(): Failure {
  return new Failure(
    'session_ended',
    'The session ended before the prompt did. Load it again, or start a new one.',
  );
}

/** `cancelled` would promise that the prompt never runs. */
export const KEPT: Outcome = {
  failure: {
    code: 'session_ended',
    message:
      'The session ended or was loaded again before this prompt was answered. The prompt was kept with the session, so do not send it again.',
    retryable: false,
    data: { kept: true },
  },
};

export const CUT_SHORT: Outcome = {
  failure: {
    code: 'interrupted',
    message:
      'The work was stopped while the connection was down, as when the server stops. What it did until then is kept. Send a message to go on.',
    retryable: false,
  },
};

const NOT_ADMITTED: Outcome = {
  failure: {
    code: 'not_admitted',
    message:
      'The server has no record of this prompt, which was sent as the connection was lost. Send it again.',
    retryable: true,
  },
};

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

/** The part of a receipt that an input of an earlier connection has too. */
export type Claim = Pick<Receipt, 'outcome' | 'cancel' | 'usage'>;

/** One row of the table of open inputs. */
export class Input {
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
  /** It was sent on an earlier connection, perhaps to a process that is gone. */
  isAdopted = false;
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

  receipt(cancel: () => void): Receipt {
    return {
      inputId: this.id,
      admission: this.admission.promise,
      stored: this.stored.promise,
      outcome: this.answer.promise,
      overruled: this.overruling.signal,
      cancel,
      usage: () => this.usage,
    };
  }

  /** Takes the session as another handle has opened it. */
  noteSuccessor({ runningTurnId, openInputIds = [] }: OpenedSession): void {
    const isCarriedOn = this.phase === 'taken' && runningTurnId !== undefined;

    this.goesOn = isCarriedOn || openInputIds.includes(this.id);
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

function endingOf({ id, phase }: Input, event: SessionEvent): Outcome | undefined {
  if (event.type === 'turn_ended') return phase === 'taken' ? event.outcome : undefined;
  if (event.type === 'input_discarded') return event.entryIds.includes(id) ? CANCELLED : undefined;

  const hasGivenUp =
    event.type === 'resume_changed' && ['failed', 'exhausted'].includes(event.state.phase);

  return phase === 'queued' && (hasGivenUp || event.type === 'inbox_held') ? KEPT : undefined;
}

/** The table of one client's inputs that the session has yet to settle. Nothing here awaits. */
export class OpenInputs {
  private readonly rows = new Map<string, Input>();
  /** The ids that the client chose itself. */
  private readonly named = new Recent<true>();
  private count = 0;

  constructor(private readonly idPrefix: string) {}

  /** Those that still want an answer. */
  get unanswered(): Input[] {
    return [...this.rows.values()].filter(({ abandoned }) => !abandoned);
  }

  add(isAcknowledged: boolean, name?: string): Input {
    const id = name ?? `${this.idPrefix}${++this.count}${isAcknowledged ? ECHOED : ''}`;
    const input = new Input(id, isAcknowledged);

    if (this.named.has(id)) throw new Failure('invalid_input', `The input ${id} was sent before.`);
    if (name !== undefined) this.named.set(name, true);
    this.rows.set(id, input);

    return input;
  }

  adopt(inputId: string): Input {
    const input = this.add(false, inputId);

    input.phase = 'submitted';
    input.isAdopted = true;

    return input;
  }

  /** The settlements that the event stands for. A session that was loaded anew sends none of its own. */
  adoptedEndedBy(event: SessionEvent): EventOf<'input_settled'>[] {
    const usage = event.type === 'turn_ended' ? event.usage : undefined;
    const settlements: EventOf<'input_settled'>[] = [];

    for (const input of this.rows.values()) {
      const outcome = input.isAdopted && event.agentId === undefined && endingOf(input, event);
      const first = settlements.length === 0 && { usage };

      if (outcome)
        settlements.push({ type: 'input_settled', inputId: input.id, outcome, ...first });
    }

    return settlements;
  }

  /** Answers the adopted inputs that no event will, once the whole history has been followed. */
  endAdoption(isInTurn: boolean, runningCommandIds: readonly string[]): void {
    for (const input of this.rows.values()) {
      if (!input.isAdopted || runningCommandIds.includes(input.id)) continue;

      if (input.phase === 'submitted') this.finish(input, NOT_ADMITTED);
      else if (input.phase === 'queued') continue;
      else if (isInTurn) input.phase = 'taken';
      else this.finish(input, CUT_SHORT);
    }
  }

  get(inputId: string): Input | undefined {
    return this.rows.get(inputId);
  }

  has(inputId: string): boolean {
    return this.rows.has(inputId);
  }

  /** Also true of inputs that have left the table. */
  isOwn(inputId: string): boolean {
    return (
      this.named.has(inputId) || (inputId.startsWith(this.idPrefix) && !inputId.endsWith(ECHOED))
    );
  }

  /** Takes an event of the session's own agent. */
  follow(event: SessionEvent): void {
    if (event.type === 'input_queued') this.advance([event.entry.id], 'queued');
    if (event.type === 'input_taken') this.advance(event.entryIds, 'taken');
    if (event.type === 'command_entered') this.advance([event.inputId], 'command');
    if (event.type !== 'turn_started') return;

    // A later prompt has no output before its turn starts. Until then a stopped one may send.
    if (this.unanswered.some((input) => input.isSeen && !input.verdict)) {
      for (const input of this.rows.values()) input.abandoned &&= 'in an earlier turn';
    }
  }

  /** Whether it is output of work whose input has had its answer. */
  isLeftOver({ type, commandId }: SessionEvent): boolean {
    if (!OUTPUT.has(type)) return false;
    if (commandId !== undefined) return this.rows.get(commandId)?.abandoned !== undefined;

    return [...this.rows.values()].some(({ abandoned }) => abandoned === 'in this turn');
  }

  /** One that the session has never heard of is answered at once. */
  overrule(input: Input, verdict: Outcome): void {
    input.overrule(verdict);
    if (!input.isSubmitted) this.finish(input, verdict);
  }

  finish(input: Input, outcome: Outcome): void {
    this.rows.delete(input.id);
    input.answer.resolve(input.goesOn ? KEPT : (input.verdict ?? outcome));
  }

  /** Each has its verdict by now. Returns how many there were. */
  answerAll(): number {
    const inputs = [...this.rows.values()];
    for (const input of inputs) this.finish(input, CANCELLED);

    return inputs.length;
  }

  private advance(inputIds: readonly string[], phase: Input['phase']): void {
    for (const inputId of inputIds) {
      const input = this.rows.get(inputId);

      if (input) input.phase = phase;
    }
  }
}
