import type { Update } from '../../../ports/update-sink.js';

/** Folds the updates of a whole history into the fewest that show how it ended up. */
export class ReplayScript {
  private readonly slots: (Update | undefined)[] = [];
  /** Where each card first appeared, and where each latest plan, usage and title stands. */
  private readonly places = new Map<string, number>();

  add(update: Update): void {
    switch (update.type) {
      case 'card_opened':
        this.places.set(`card ${update.callId}`, this.slots.length);
        break;
      case 'card_changed':
        this.patch(update);
        return;
      case 'plan':
      case 'usage':
      case 'title':
        this.supersede(`${update.type} ${update.agentId ?? ''}`);
    }

    this.slots.push(update);
  }

  updates(): Update[] {
    return this.slots.filter((update) => update !== undefined);
  }

  private patch({ callId, header, status, content }: Update & { type: 'card_changed' }): void {
    const place = this.places.get(`card ${callId}`) ?? -1;
    const card = this.slots[place];
    if (card?.type !== 'card_opened') return;

    this.slots[place] = {
      ...card,
      header: header ?? card.header,
      status: status ?? card.status,
      // The card stands before its subagent is announced, and may not mention it that early.
      content: content?.filter(({ type }) => type !== 'subagent') ?? card.content,
    };
  }

  private supersede(key: string): void {
    const earlier = this.places.get(key);

    if (earlier !== undefined) this.slots[earlier] = undefined;
    this.places.set(key, this.slots.length);
  }
}
