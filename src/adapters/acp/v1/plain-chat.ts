import { USER_SHELL } from '../../../domain/base/events/cards.js';
import { code } from '../../../domain/base/text/format.js';
import { describeExit } from '../../../domain/tools/terminal/ending.js';
import type {
  CardChanged,
  CardContent,
  CardOpened,
  Chunk,
  Update,
  UpdateSink,
} from '../../../ports/update-sink.js';

const SUCCESS = code(describeExit({ code: 0, signal: null }));

/** Rewrites updates for an editor that shows no card's content, and joins neighbouring messages. */
export class PlainChatSink implements UpdateSink {
  /** The content of each `!command` that has not ended. */
  private readonly commands = new Map<string, readonly CardContent[]>();
  /** The text that the editor would append the next of its role to. */
  private latest: Chunk | undefined;

  constructor(private readonly sink: UpdateSink) {}

  accepts(update: Update): boolean {
    return update.type === 'state' || (this.sink.accepts?.(update) ?? true);
  }

  send(updates: readonly Update[]): Promise<void> {
    return this.sink.send(updates.flatMap((update) => this.rewrite(update)));
  }

  private rewrite(update: Update): Update[] {
    // A live turn or card has its own lines there. A replay has neither until its end.
    if (update.type === 'state' || update.type === 'card_changed') this.latest = undefined;

    if (update.type === 'chunk' && update.role !== 'thought') return [this.setApart(update)];
    if (update.type !== 'card_opened' && update.type !== 'card_changed') return [update];

    return [update, ...this.resultOf(update)];
  }

  private setApart(chunk: Chunk): Chunk {
    const { latest } = this;
    const isJoined = latest?.role === chunk.role && latest.messageId !== chunk.messageId;

    this.latest = chunk;

    return isJoined ? { ...chunk, text: `\n\n${chunk.text}` } : chunk;
  }

  /** No model tells the user what their own command gave, so that becomes a message. */
  private resultOf({ callId, header, status, content }: CardOpened | CardChanged): Chunk[] {
    if (header?.name !== USER_SHELL && !this.commands.has(callId)) return [];

    const shown = content ?? this.commands.get(callId) ?? [];

    if (status === undefined || status === 'pending' || status === 'in_progress') {
      this.commands.set(callId, shown);

      return [];
    }

    const texts = shown.flatMap((item) => (item.type === 'markdown' ? [item.text] : []));
    const text = [...texts, ...(status === 'completed' ? [SUCCESS] : [])].join('\n\n');

    this.commands.delete(callId);

    return [this.setApart({ type: 'chunk', role: 'agent', messageId: `${callId}_result`, text })];
  }
}
