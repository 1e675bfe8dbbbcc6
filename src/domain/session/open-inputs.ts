import type { Client } from '../agent/client.js';
import type { Journal } from '../agent/journal.js';
import type { Recorder } from '../base/events/recorder.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Outcome } from '../base/events/values.js';
import { outcomeOf } from '../base/failure.js';

/** The submissions that still await their answer. Each is settled exactly once. */
export class OpenInputs {
  private readonly senders = new Map<string, Client>();

  constructor(private readonly journal: Journal) {}

  open(inputId: string, sender: Client): void {
    this.senders.set(inputId, sender);
  }

  /** For an input that was refused after all, so that no answer is owed. */
  forget(inputId: string): void {
    this.senders.delete(inputId);
  }

  senderOf(inputId: string): Client | undefined {
    return this.senders.get(inputId);
  }

  idsOf(clientId: string): string[] {
    return [...this.senders].filter(([, sender]) => sender.clientId === clientId).map(([id]) => id);
  }

  /**
   * Stores the outcome, with the end of the turn if one is named. It never rejects: if storing
   * fails, that failure is announced as the outcome, except that a cancel stays a cancel.
   */
  async settle(
    inputIds: Iterable<string>,
    outcome: Outcome,
    {
      turnId,
      recorder = this.journal,
    }: { readonly turnId?: string; readonly recorder?: Recorder } = {},
  ): Promise<void> {
    const owed = [...inputIds].filter((id) => this.senders.delete(id));

    const eventsFor = (result: Outcome): SessionEvent[] => [
      ...(turnId === undefined ? [] : [{ type: 'turn_ended', turnId, outcome: result } as const]),
      ...owed.map((inputId) => ({ type: 'input_settled', inputId, outcome: result }) as const),
    ];

    try {
      await recorder.record(eventsFor(outcome), { sync: true });
    } catch (error) {
      const stands = 'failure' in outcome || outcome.stopReason === 'cancelled';

      for (const event of eventsFor(stands ? outcome : outcomeOf(error))) this.journal.emit(event);
    }
  }
}
