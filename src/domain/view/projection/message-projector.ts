import type { Chunk, Emit } from '../../../ports/update-sink.js';
import type { AssistantBlock, Channel, PromptPart } from '../../base/events/messages.js';
import type { EventOf } from '../../base/events/session-event.js';
import { Failure } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { endsInHalfPair, splitText } from '../../base/text/cut.js';
import { SentText } from './sent-text.js';
import { bytesOf, payloadBytes, textCharacters } from './update-size.js';

interface Message {
  readonly id: string;
  readonly agentId: string | undefined;
  readonly sent: Record<Channel, SentText>;
  /** The first half of a code point, kept back until the second arrives. */
  readonly halfPair: Record<Channel, string>;
  state: 'streaming' | 'complete' | 'revised';
}

const ROLES = { text: 'agent', thought: 'thought' } as const;
const CHANNELS = ['thought', 'text'] as const;

function textOf(blocks: readonly AssistantBlock[], channel: Channel): string {
  return blocks.map((block) => (block.type === channel ? block.text : '')).join('');
}

/** Turns messages into chunks that only ever append. */
export class MessageProjector {
  private readonly messages = new Map<string, Message>();
  private readonly inputs = new Set<string>();

  constructor(
    private readonly emit: Emit,
    private readonly limits: Limits,
  ) {}

  delta({ messageId, agentId, channel, offset, text }: EventOf<'message_delta'>): void {
    const message = this.messageOf(messageId, agentId);
    if (message.state !== 'streaming') return;

    if (!message.sent[channel].agreesWith(offset, text)) this.refuseRevision(message);
    this.append(message, channel, offset, text);
  }

  /** Sends what streaming has not. Throws if the message is not what the editor was told. */
  complete(messageId: string, blocks: readonly AssistantBlock[], agentId?: string): void {
    const message = this.messageOf(messageId, agentId);
    if (message.state === 'revised') return;

    const whole = { text: textOf(blocks, 'text'), thought: textOf(blocks, 'thought') };
    const offsets = { text: 0, thought: 0 };

    for (const channel of CHANNELS) {
      const sent = message.sent[channel];
      const isCut = whole[channel].length < sent.length;

      if (isCut || !sent.agreesWith(0, whole[channel])) this.refuseRevision(message);
    }

    for (const block of blocks) {
      if (block.type === 'tool_call') continue;

      this.append(message, block.type, offsets[block.type], block.text);
      offsets[block.type] += block.text.length;
    }

    for (const channel of CHANNELS) message.sent[channel].complete(whole[channel]);
    message.state = 'complete';
  }

  /** A whole message from Berth itself. */
  say(messageId: string, text: string, agentId?: string): void {
    this.complete(messageId, [{ type: 'text', text }], agentId);
  }

  user(messageId: string, parts: readonly PromptPart[]): void {
    if (this.inputs.has(messageId)) return;

    this.inputs.add(messageId);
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
    let message = this.messages.get(id);

    if (!message) {
      const sent = { text: new SentText(), thought: new SentText() };

      message = { id, agentId, sent, halfPair: { text: '', thought: '' }, state: 'streaming' };
      this.messages.set(id, message);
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

  private refuseRevision(message: Message): never {
    message.state = 'revised';

    throw new Failure(
      'unsupported_stream_revision',
      'The reply changed text that the editor already shows, and shown text cannot be taken back. Send the prompt again.',
      { data: { messageId: message.id } },
    );
  }
}
