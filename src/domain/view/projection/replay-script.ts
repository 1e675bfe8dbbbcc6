import type { CardChanged, CardOpened, Update } from '../../../ports/update-sink.js';
import { bytesOf } from './update-queue.js';

interface Slot<Held extends Update = Update> {
  update: Held;
  /** As it first came. */
  readonly bytes: number;
}

function isOpenCard(update: Update): boolean {
  return update.type === 'card_opened' && ['pending', 'in_progress'].includes(update.status);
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
  /** In the order in which they will be shown. */
  private readonly waiting = new Set<Slot>();
  private waitingBytes = 0;
  /** Those that have not been handed out, whether or not they have kept their place. */
  private readonly cards = new Map<string, Slot<CardOpened>>();
  /** The state, plan, usage and title of each transcript, which come at its end. */
  private readonly latest = new Map<string, Update>();

  constructor(private readonly mostWaitingBytes: number) {}

  add(update: Update): void {
    switch (update.type) {
      case 'card_opened':
        this.cards.set(update.callId, this.append(update));
        break;
      case 'card_changed':
        this.patch(update);
        break;
      case 'state':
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

    for (const slot of this.waiting) {
      const { update } = slot;
      if (isOpenCard(update) && this.waitingBytes <= this.mostWaitingBytes) break;

      this.waiting.delete(slot);
      this.waitingBytes -= slot.bytes;
      if (isOpenCard(update)) continue;

      if (update.type === 'card_opened') this.cards.delete(update.callId);
      ready.push(update);
    }

    return ready;
  }

  /** For the end of the history: all that is left, with the cards that are still open. */
  rest(): Update[] {
    const slots = new Set([...this.waiting, ...this.cards.values()]);

    return [...[...slots].map(({ update }) => update), ...this.latest.values()];
  }

  private append<Held extends Update>(update: Held): Slot<Held> {
    const slot = { update, bytes: bytesOf(update) };

    this.waiting.add(slot);
    this.waitingBytes += slot.bytes;

    return slot;
  }

  private patch(change: CardChanged): void {
    const slot = this.cards.get(change.callId);

    // A result can correct a card that had ended without one.
    if (!slot) return void this.append(change);

    slot.update = patched(slot.update, change);
    if (!this.waiting.has(slot) && !isOpenCard(slot.update)) this.add(slot.update);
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
