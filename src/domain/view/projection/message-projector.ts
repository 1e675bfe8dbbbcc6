import type { Chunk, Emit } from '../../../ports/update-sink.js';
import type { AssistantBlock, Channel, PromptPart } from '../../base/events/messages.js';
import type { EventOf } from '../../base/events/session-event.js';
import type { Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import { endsInHalfPair, splitText } from '../../base/text/cut.js';
import { digest } from '../../base/text/digest.js';
import { bytesOf, payloadBytes, textCharacters } from './update-queue.js';

const KEPT_CHARACTERS = 1024;

/** Stands for a text in bounded room. A short one stands for itself, which costs no time. */
function sealOf(text: string): string {
  return text.length <= KEPT_CHARACTERS ? text : digest(text);
}

/** The text of one channel of one message, as far as the editor has been given it. */
class SentText {
  length = 0;
  /** Repeats come in order, so what a repeat has confirmed is rarely looked at again. */
  private confirmed = '';
  private recent = '';
  /** Stands for the text once the message is complete. */
  private seal: string | undefined;

  /** Whether `text`, placed at `offset`, agrees with what was sent. */
  agreesWith(offset: number, text: string): boolean {
    if (offset >= this.length) return true;
    if (this.seal !== undefined) return this.agreesWithSeal(offset, text);

    if (offset < this.confirmed.length) {
      this.recent = this.confirmed + this.recent;
      this.confirmed = '';
    }

    const start = offset - this.confirmed.length;
    const overlap = text.slice(0, this.length - offset);
    if (!this.recent.startsWith(overlap, start)) return false;

    this.confirmed += this.recent.slice(0, start + overlap.length);
    this.recent = this.recent.slice(start + overlap.length);

    return true;
  }

  /** Takes text that agrees, and returns the part of it that is new. */
  add(offset: number, text: string): string {
    if (offset > this.length) return '';

    const added = text.slice(this.length - offset);
    this.recent += added;
    this.length += added.length;

    return added;
  }

  /** Starts over. Returns the text that stood before `offset`, unless it has been freed. */
  reset(offset = 0): string {
    const before = (this.confirmed + this.recent).slice(0, offset);

    this.length = 0;
    this.confirmed = '';
    this.recent = '';
    this.seal = undefined;

    return before;
  }

  /** Frees the text of a complete message. */
  complete(whole: string): void {
    this.seal = sealOf(whole);
    this.confirmed = '';
    this.recent = '';
  }

  /** A seal can vouch only for the whole text. */
  private agreesWithSeal(offset: number, text: string): boolean {
    const coversAll = offset === 0 && text.length >= this.length;

    return !coversAll || sealOf(text.slice(0, this.length)) === this.seal;
  }
}

interface Message {
  readonly id: string;
  readonly agentId: string | undefined;
  readonly sent: Record<Channel, SentText>;
  /** The first half of a code point, kept back until the second arrives. */
  readonly halfPair: Record<Channel, string>;
}

const ROLES = { text: 'agent', thought: 'thought' } as const;
const CHANNELS = ['thought', 'text'] as const;

function textOf(blocks: readonly AssistantBlock[], channel: Channel): string {
  return blocks.map((block) => (block.type === channel ? block.text : '')).join('');
}

/** Turns messages into chunks, which append. Text that changes is taken back and sent anew. */
export class MessageProjector {
  /** Apart, so that no number of finished messages pushes out one that is still coming. */
  private readonly streaming = new Recent<Message>();
  private readonly completed = new Recent<Message>();
  private readonly inputs = new Recent<true>();

  constructor(
    private readonly emit: Emit,
    private readonly limits: Limits,
  ) {}

  delta({ messageId, agentId, channel, offset, text }: EventOf<'message_delta'>): void {
    if (this.completed.has(messageId)) return;

    const message = this.messageOf(messageId, agentId);

    if (message.sent[channel].agreesWith(offset, text)) this.append(message, channel, offset, text);
    else this.append(message, channel, 0, this.reset(message, channel, offset) + text);
  }

  /** Sends what streaming has not. */
  complete(messageId: string, blocks: readonly AssistantBlock[], agentId?: string): void {
    const message = this.messageOf(messageId, agentId);
    const whole = { text: textOf(blocks, 'text'), thought: textOf(blocks, 'thought') };
    const offsets = { text: 0, thought: 0 };

    for (const channel of CHANNELS) {
      const sent = message.sent[channel];
      const isCut = whole[channel].length < sent.length;

      if (isCut || !sent.agreesWith(0, whole[channel])) this.reset(message, channel);
    }

    for (const block of blocks) {
      if (block.type === 'tool_call') continue;

      this.append(message, block.type, offsets[block.type], block.text);
      offsets[block.type] += block.text.length;
    }

    for (const channel of CHANNELS) message.sent[channel].complete(whole[channel]);
    this.streaming.delete(messageId);
    this.completed.set(messageId, message);
  }

  /** Takes back all that was shown of a message. */
  withdraw(messageId: string): void {
    const message = this.completed.get(messageId);

    for (const channel of CHANNELS) {
      if (message?.sent[channel].length) this.reset(message, channel);
    }
  }

  /** Clears a message that was under way before this view, of which the editor may have a part. */
  startOver(messageId: string, blocks: readonly AssistantBlock[], agentId?: string): void {
    const message = this.messageOf(messageId, agentId);

    for (const channel of CHANNELS) {
      if (textOf(blocks, channel) !== '') this.reset(message, channel);
    }
  }

  /** A whole message from Berth itself. */
  say(messageId: string, text: string, agentId?: string): void {
    this.complete(messageId, [{ type: 'text', text }], agentId);
  }

  user(messageId: string, parts: readonly PromptPart[]): void {
    if (this.inputs.has(messageId)) return;

    this.inputs.set(messageId, true);
    for (const part of parts) this.userPart(messageId, part);
  }

  private userPart(messageId: string, given: PromptPart): void {
    if (given.type === 'text') {
      this.send('user', messageId, given.text);
      return;
    }

    // A link's content and note are for the model.
    const part =
      given.type === 'link' ? { type: given.type, uri: given.uri, name: given.name } : given;

    if (bytesOf(part) <= payloadBytes(this.limits)) {
      this.emit({ type: 'user_attachment', messageId, part });
    } else if (part.type === 'mention') {
      this.userPart(messageId, { type: 'link', uri: part.uri, name: part.uri });
    } else {
      this.send('user', messageId, `[The ${part.type} is too large to show.]`);
    }
  }

  private messageOf(id: string, agentId: string | undefined): Message {
    let message = this.streaming.get(id) ?? this.completed.get(id);

    if (!message) {
      const sent = { text: new SentText(), thought: new SentText() };

      message = { id, agentId, sent, halfPair: { text: '', thought: '' } };
      this.streaming.set(id, message);
    }

    return message;
  }

  private append(message: Message, channel: Channel, offset: number, text: string): void {
    const added = message.halfPair[channel] + message.sent[channel].add(offset, text);
    const isSplit = endsInHalfPair(added);

    message.halfPair[channel] = isSplit ? added.slice(-1) : '';
    this.send(ROLES[channel], message.id, isSplit ? added.slice(0, -1) : added, message.agentId);
  }

  private send(role: Chunk['role'], messageId: string, whole: string, agentId?: string): void {
    for (const text of splitText(whole, textCharacters(this.limits))) {
      this.emit({ type: 'chunk', agentId, role, messageId, text });
    }
  }

  /** Returns the text that stood before `offset`. */
  private reset(message: Message, channel: Channel, offset?: number): string {
    const { id: messageId, agentId } = message;
    const before = message.sent[channel].reset(offset);

    message.halfPair[channel] = '';
    this.emit({ type: 'message_reset', agentId, role: ROLES[channel], messageId });

    return before;
  }
}
