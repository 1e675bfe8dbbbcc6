import type { IdPort } from '../../ports/ids.js';
import type { InboxEntry } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Limits } from '../base/limits.js';
import type { AgentState } from './agent-state.js';
import type { Journal } from './journal.js';
import type { SessionState } from './session-state.js';

interface InboxesDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly ids: IdPort;
  readonly limits: Limits;
}

interface Delivery {
  readonly to: AgentState;
  /** It starts the turn that empties the inbox, so refusing it would leave that full for good. */
  readonly drainsInbox?: boolean;
  /** Stored in the same write, before the entry. */
  readonly along?: readonly SessionEvent[];
}

export interface Message extends Pick<InboxEntry, 'source' | 'from' | 'clientId' | 'budgetIds'> {
  readonly text: string;
}

function isFrom(clientId: string | undefined, entry: InboxEntry): boolean {
  return clientId === undefined || entry.clientId === clientId;
}

/** The way into the inboxes of a session's agents. */
export class Inboxes {
  private readonly beingWritten = new Set<InboxEntry>();

  constructor(private readonly dependencies: InboxesDependencies) {}

  /** Whether anybody's entry waits, or one is being written that `discard` would drop. */
  hasEntries(clientId?: string): boolean {
    const isWaiting = this.dependencies.state.agents.some(({ inbox }) => !inbox.isEmpty);

    return isWaiting || [...this.beingWritten].some((entry) => isFrom(clientId, entry));
  }

  entryFor({ text, ...origin }: Message): InboxEntry {
    return { id: this.dependencies.ids.next('input'), ...origin, parts: [{ type: 'text', text }] };
  }

  /** Resolves once the entry is on disk. A full inbox refuses it. */
  post(entry: InboxEntry, delivery: Delivery): Promise<void> {
    const { to, drainsInbox } = delivery;

    return this.deliver(entry, delivery, () => {
      const refusal = drainsInbox ? undefined : to.inbox.refusalOf(entry, this.dependencies.limits);
      if (refusal) throw refusal;

      return { type: 'input_queued', agentId: to.id, entry };
    });
  }

  /**
   * For finished work, which cannot be told to wait: past a full inbox, it goes in as a note.
   * What is meant for a subagent that has ended goes to the session's own agent.
   */
  report(message: Message, delivery: Delivery, entry = this.entryFor(message)): Promise<void> {
    const { state, limits } = this.dependencies;

    return this.deliver(entry, delivery, () => {
      const { id: agentId, inbox } = delivery.to.isRunning ? delivery.to : state.main;

      return inbox.refusalOf(entry, limits)
        ? { type: 'context_note', agentId, text: message.text }
        : { type: 'input_queued', agentId, entry };
    });
  }

  /** Takes an entry back, if it still waits. */
  withdraw(entryId: string): Promise<void> {
    const { state, journal } = this.dependencies;

    return journal.decide(() =>
      state.agents
        .filter(({ inbox }) => inbox.has(entryId))
        .map(({ id: agentId }) => ({ type: 'input_discarded', agentId, entryIds: [entryId] })),
    );
  }

  /** Discards the waiting entries of one client, or all of them, whatever the disk does. */
  discard(clientId?: string): Promise<void> {
    const { state, journal } = this.dependencies;

    const choose = (): [] => {
      for (const { id: agentId, inbox } of state.agents) {
        const entryIds = inbox.entries.filter((each) => isFrom(clientId, each)).map(({ id }) => id);

        if (entryIds.length > 0) journal.assume({ type: 'input_discarded', agentId, entryIds });
      }

      return [];
    };

    return journal.decide(choose);
  }

  /** `choose` is called once all earlier writes are part of the state. */
  private async deliver(
    entry: InboxEntry,
    { along = [] }: Delivery,
    choose: () => SessionEvent,
  ): Promise<void> {
    this.beingWritten.add(entry);

    try {
      await this.dependencies.journal.decide(() => [...along, choose()], { sync: true });
    } finally {
      this.beingWritten.delete(entry);
    }
  }
}
