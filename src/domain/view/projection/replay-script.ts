import type {
  AgentState,
  CardChanged,
  CardOpened,
  Chunk,
  EditorCapabilities,
  Update,
} from '../../../ports/update-sink.js';
import { Recent } from '../../base/recent.js';
import { bytesOf } from './update-queue.js';

interface Slot {
  update: Update;
  bytes: number;
}

function isOpen({ status }: CardOpened): boolean {
  return status === 'pending' || status === 'in_progress';
}

function patched(card: CardOpened, { header, status, content }: CardChanged): CardOpened {
  return {
    ...card,
    header: header ?? card.header,
    status: status ?? card.status,
    // The card may stand before its subagent is announced, and must not mention it that early.
    content: content?.filter(({ type }) => type !== 'subagent') ?? card.content,
  };
}

/**
 * Folds a history's updates, as they come, into the fewest that show how it ended up. What follows
 * an open card waits for that card's end. If that gets too much, the card is shown where it ends.
 */
export class ReplayScript {
  /** In their order. A `Set` or `Map` would keep what passes through it until a full collection. */
  private readonly waiting: Slot[] = [];
  private waitingBytes = 0;
  /** The open cards that nothing waits for any more. */
  private readonly setAside = new Map<string, CardOpened>();
  /** The state, plan, usage and title of each transcript, which come at its end. */
  private readonly latest = new Map<string, Update>();
  /** Where each transcript's agent stands, for an editor that is told that at the very end. */
  private readonly states = new Map<string | undefined, AgentState | 'idle'>([[undefined, 'idle']]);
  private readonly begunMessages = new Recent<true>();

  constructor(
    private readonly mostWaitingBytes: number,
    private readonly capabilities: Pick<EditorCapabilities, 'states' | 'replacement'> = {},
  ) {}

  add(update: Update): void {
    switch (update.type) {
      case 'card_changed':
        this.patch(update);
        break;
      case 'chunk':
      case 'user_attachment':
        this.begin({ role: 'user', ...update });
        this.append(update);
        break;
      case 'state':
        if (this.capabilities.states) this.states.set(update.agentId, update.state);
        else this.supersede('state', update);
        break;
      case 'side_failure':
        break;
      case 'plan':
      case 'usage':
      case 'title':
        this.supersede(`${update.type} ${update.agentId ?? ''}`, update);
        break;
      case 'subagent':
        if (typeof update.state === 'object') this.endTranscript(update.childId);
        this.append(update);
        break;
      default:
        this.append(update);
    }
  }

  /** Hands out the updates that have their final form and place. */
  takeReady(): Update[] {
    const ready: Update[] = [];

    for (let slot = this.waiting[0]; slot; slot = this.waiting[0]) {
      const { update } = slot;

      if (update.type !== 'card_opened' || !isOpen(update)) ready.push(update);
      else if (this.waitingBytes > this.mostWaitingBytes) this.setAside.set(update.callId, update);
      else break;

      this.waiting.shift();
      this.waitingBytes -= slot.bytes;
    }

    return ready;
  }

  /** For the end of the history: all that is left, with the cards that are still open. */
  rest(): Update[] {
    const waiting = this.waiting.map(({ update }) => update);

    return [...waiting, ...this.setAside.values(), ...this.latest.values()];
  }

  /** Ends each transcript, the session's own last. */
  endings(wasReplayed: boolean): Update[] {
    if (!this.capabilities.states) return [];

    return [...this.states].reverse().map(([agentId, state]) => ({
      type: 'caught_up',
      agentId,
      wasReplayed,
      state: typeof state === 'object' ? 'idle' : state,
    }));
  }

  /** Chunks append, also to what the editor has from an earlier connection. */
  private begin({
    role,
    messageId,
    agentId,
  }: Omit<Chunk, 'type' | 'text'> & Pick<Update, 'agentId'>): void {
    const key = `${role} ${messageId}`;
    if (!this.capabilities.replacement || this.begunMessages.has(key)) return;

    this.begunMessages.set(key, true);
    this.append({ type: 'message_reset', agentId, role, messageId });
  }

  private append(update: Update): void {
    const bytes = bytesOf(update);

    this.waiting.push({ update, bytes });
    this.waitingBytes += bytes;
  }

  private patch(change: CardChanged): void {
    const { callId } = change;
    const aside = this.setAside.get(callId);

    if (aside) {
      const card = patched(aside, change);

      if (isOpen(card)) this.setAside.set(callId, card);
      else if (this.setAside.delete(callId)) this.append(card);

      return;
    }

    const slot = this.waiting.findLast(
      ({ update }) => update.type === 'card_opened' && update.callId === callId,
    );

    // A late result can correct a card that was shown as having none.
    if (slot?.update.type !== 'card_opened') {
      this.append(change);
      return;
    }

    slot.update = patched(slot.update, change);
    this.waitingBytes -= slot.bytes;
    slot.bytes = bytesOf(slot.update);
    this.waitingBytes += slot.bytes;
  }

  private supersede(key: string, update: Update): void {
    this.latest.delete(key);
    this.latest.set(key, update);
  }

  private endTranscript(agentId: string): void {
    for (const [key, update] of this.latest) {
      if (update.agentId !== agentId) continue;

      this.latest.delete(key);
      this.append(update);
    }
  }
}
