import type { InboxEntry } from '../base/events/messages.js';
import type { SavedAgent } from '../base/events/saved-state.js';
import type { StoredEvent } from '../base/events/session-event.js';
import type { AgentKind } from '../base/events/values.js';
import { endedWell, Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { approximateSize } from '../base/text/size.js';
import { Conversation } from '../model/context/conversation.js';
import { PARENT } from './subagents/wording.js';

/** What waits to enter one agent's history, folded from its stored events. */
class Inbox {
  private readonly waiting: Map<string, SavedAgent['inbox'][number]>;

  constructor(queued: SavedAgent['inbox'] = []) {
    this.waiting = new Map(queued.map((each) => [each.entry.id, each]));
  }

  get isEmpty(): boolean {
    return this.waiting.size === 0;
  }

  /** Oldest first. */
  get entryIds(): string[] {
    return [...this.waiting.keys()];
  }

  get entries(): InboxEntry[] {
    return this.queued.map(({ entry }) => entry);
  }

  get queued(): SavedAgent['inbox'] {
    return [...this.waiting.values()];
  }

  has(entryId: string): boolean {
    return this.waiting.has(entryId);
  }

  /** Returns the entries that the event removes. */
  apply(event: StoredEvent): InboxEntry[] {
    if (event.type === 'input_queued') {
      this.waiting.set(event.entry.id, { seq: event.seq, entry: event.entry });
    }

    if (event.type !== 'input_taken' && event.type !== 'input_discarded') return [];

    return event.entryIds.flatMap((id) => {
      const entry = this.waiting.get(id)?.entry;
      this.waiting.delete(id);

      return entry ?? [];
    });
  }

  /** Why the entry does not fit, if it does not. */
  refusalOf(entry: InboxEntry, limits: Limits): Failure | undefined {
    if (this.waiting.size >= limits.inboxEntries) return full('entries', limits.inboxEntries);

    const size = approximateSize([...this.entries, entry]);

    return size > limits.inboxBytes ? full('bytes', limits.inboxBytes) : undefined;
  }
}

function full(unit: 'entries' | 'bytes', limit: number): Failure {
  return new Failure(
    'capacity',
    `The inbox is full (at most ${limit} ${unit}), so the message was not accepted. Send it again once the agent has taken what is waiting.`,
    { retryable: true, data: { resource: `inbox_${unit}`, limit } },
  );
}

/** The session's own agent, or one subagent. */
export class AgentState {
  conversation = new Conversation();
  inbox = new Inbox();
  name = PARENT;
  kind: AgentKind | undefined;
  /** Of a subagent: its start is stored, and its end is not. */
  isRunning = false;
  /** Of a subagent: its latest message, unless it was stopped or failed with that one waiting. */
  summons: string | undefined;

  constructor(readonly id?: string) {}

  apply(event: StoredEvent): void {
    this.conversation.apply(event, this.inbox.apply(event));

    if (event.type === 'subagent_started') {
      this.name = event.name;
      this.kind ??= event.kind;
      this.isRunning = true;
    } else if (event.type === 'subagent_ended') {
      this.isRunning = false;
      if (!endedWell(event.outcome)) this.summons = undefined;
    } else if (event.type === 'input_queued' && this.id !== undefined) {
      const [part] = event.entry.parts;

      this.summons = part?.type === 'text' ? part.text : undefined;
    }
  }

  save(): SavedAgent {
    const { id, name, kind, isRunning, summons, inbox, conversation } = this;

    return {
      id,
      name,
      kind,
      isRunning,
      summons,
      inbox: inbox.queued,
      conversation: conversation.save(),
    };
  }

  restore(saved: SavedAgent): void {
    this.conversation = Conversation.from(saved.conversation);
    this.inbox = new Inbox(saved.inbox);
    this.name = saved.name;
    this.kind = saved.kind;
    this.isRunning = saved.isRunning;
    this.summons = saved.summons;
  }
}
