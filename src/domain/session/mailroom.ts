import type { IdPort } from '../../ports/ids.js';
import type { InboxEntry } from '../events/messages.js';
import type { SessionEvent } from '../events/session-event.js';
import type { Limits } from '../limits/index.js';
import type { Journal } from './journal.js';
import type { AgentState, SessionState } from './session-state.js';

export interface MailroomDependencies {
  readonly state: SessionState;
  readonly journal: Journal;
  readonly ids: IdPort;
  readonly limits: Limits;
}

export interface Delivery {
  readonly to: AgentState;
  /** The client whose work this comes from. */
  readonly clientId?: string;
  /** It starts the turn that empties the inbox, so refusing it would leave that full for good. */
  readonly drainsInbox?: boolean;
  /** Stored in the same write, before the entry. */
  readonly along?: readonly SessionEvent[];
}

export interface Message {
  readonly source: InboxEntry['source'];
  readonly from?: string;
  readonly text: string;
}

/** The one way into a session's inboxes, and the one way out other than being taken. */
export class Mailroom {
  private readonly originators = new Map<string, string>();

  constructor(private readonly dependencies: MailroomDependencies) {
    dependencies.journal.listen((event) => {
      if (event.type !== 'input_taken' && event.type !== 'input_discarded') return;

      for (const id of event.entryIds) this.originators.delete(id);
    });
  }

  originatorOf(entryId: string): string | undefined {
    return this.originators.get(entryId);
  }

  entryFor({ source, from, text }: Message): InboxEntry {
    return {
      id: this.dependencies.ids.next('input'),
      source,
      from,
      parts: [{ type: 'text', text }],
    };
  }

  /** Resolves once the entry is on disk. A full inbox refuses it. */
  post(entry: InboxEntry, delivery: Delivery): Promise<void> {
    return this.deliver(entry, delivery, (refusal) => {
      throw refusal;
    });
  }

  /** For finished work, which cannot be told to wait: past a full inbox, it goes in as a note. */
  report(message: Message, delivery: Delivery): Promise<void> {
    return this.deliver(this.entryFor(message), delivery, () => ({
      type: 'context_note',
      agentId: delivery.to.id,
      text: message.text,
    }));
  }

  /** Discards the waiting entries of one client, or all of them. */
  discard(clientId?: string): Promise<void> {
    const { state, journal } = this.dependencies;
    const isMeant = (id: string): boolean => !clientId || this.originators.get(id) === clientId;

    return journal.decide(
      () =>
        [state.main, ...state.subagents.values()].flatMap((agent): SessionEvent[] => {
          const entryIds = agent.inbox.entryIds.filter(isMeant);

          return entryIds.length > 0
            ? [{ type: 'input_discarded', agentId: agent.id, entryIds }]
            : [];
        }),
      { sync: true },
    );
  }

  private async deliver(
    entry: InboxEntry,
    { to, clientId, along = [], drainsInbox }: Delivery,
    whenFull: (refusal: Error) => SessionEvent,
  ): Promise<void> {
    const { journal, limits } = this.dependencies;

    const choose = (): SessionEvent[] => {
      const refusal = drainsInbox ? undefined : to.inbox.refusalOf(entry, limits);

      return [
        ...along,
        refusal ? whenFull(refusal) : { type: 'input_queued', agentId: to.id, entry },
      ];
    };

    if (clientId) this.originators.set(entry.id, clientId);

    try {
      await journal.decide(choose, { sync: true });
    } finally {
      if (!to.inbox.has(entry.id)) this.originators.delete(entry.id);
    }
  }
}
