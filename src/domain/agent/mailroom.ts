import type { IdPort } from '../../ports/ids.js';
import type { InboxEntry } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import type { Limits } from '../base/limits.js';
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
  private readonly beingWritten = new Set<string>();

  constructor(private readonly dependencies: MailroomDependencies) {
    dependencies.journal.listen((event) => {
      if (event.type !== 'input_taken' && event.type !== 'input_discarded') return;

      for (const id of event.entryIds) this.originators.delete(id);
    });
  }

  /** Whether any entry waits, or one is being written that `discard` would drop. */
  hasMail(clientId?: string): boolean {
    const { main, subagents } = this.dependencies.state;
    const isWaiting = [main, ...subagents.values()].some(({ inbox }) => !inbox.isEmpty);

    return isWaiting || [...this.beingWritten].some((id) => this.isFrom(clientId, id));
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
  report(message: Message, delivery: Delivery): Promise<void> {
    const { state, limits } = this.dependencies;
    const entry = this.entryFor(message);

    return this.deliver(entry, delivery, () => {
      const { id: agentId, inbox } = delivery.to.isRunning ? delivery.to : state.main;

      return inbox.refusalOf(entry, limits)
        ? { type: 'context_note', agentId, text: message.text }
        : { type: 'input_queued', agentId, entry };
    });
  }

  /** Discards the waiting entries of one client, or all of them. */
  discard(clientId?: string): Promise<void> {
    return this.discardWhere((id) => this.isFrom(clientId, id));
  }

  /** Discards those of the entries that still wait. */
  takeBack(entryIds: readonly string[]): Promise<void> {
    return this.discardWhere((id) => entryIds.includes(id));
  }

  private isFrom(clientId: string | undefined, entryId: string): boolean {
    return !clientId || this.originators.get(entryId) === clientId;
  }

  private discardWhere(isMeant: (entryId: string) => boolean): Promise<void> {
    const { state, journal } = this.dependencies;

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

  /** `choose` is called once all earlier writes are part of the state. */
  private async deliver(
    entry: InboxEntry,
    { to, clientId, along = [] }: Delivery,
    choose: () => SessionEvent,
  ): Promise<void> {
    const { state, journal } = this.dependencies;

    if (clientId) this.originators.set(entry.id, clientId);
    this.beingWritten.add(entry.id);

    try {
      await journal.decide(() => [...along, choose()], { sync: true });
    } finally {
      const isWaiting = [to, state.main].some(({ inbox }) => inbox.has(entry.id));

      this.beingWritten.delete(entry.id);
      if (!isWaiting) this.originators.delete(entry.id);
    }
  }
}
