import type { ModelBlock, ModelInfo, ModelMessage } from '../../../ports/model.js';
import type { AssistantBlock, ContentPart, ToolCallBlock } from '../../base/events/messages.js';
import { cutMiddle } from '../../base/text/cut.js';
import { isObject, wellFormedJson } from '../../base/text/json.js';
import type { ResultItem } from '../../base/events/saved-state.js';
import { crowdedOut, whyUnfit } from './image-room.js';
import { type Item, noteText, type ReplyItem, textPart } from './items.js';
import { extendPrefix } from './prefix.js';
import { resultBudget } from './tokens.js';

const VALID_ID = /^[\w-]{1,40}$/;
const SURROGATE_ESCAPE = /\\ud[89a-f]/i;

/** The text of a JSON object: the arguments as written if they are one, else an empty one. */
function validArguments(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    if (!isObject(value)) return '{}';
    if (!SURROGATE_ESCAPE.test(text) && text.isWellFormed()) return text;

    return wellFormedJson(value);
  } catch {
    return '{}';
  }
}

/** A model may call a tool by a name that its own provider would refuse to read back. */
function validName(name: string): string {
  return name.slice(0, 64).replace(/[^\w-]/g, '_') || 'unnamed';
}

/** Gives the calls of one request their ids. An id depends only on the calls before it. */
class CallIds {
  private readonly used = new Set<string>();

  /** The provider's own id where it fits, since some accept no other form. */
  next({ providerId = '', callId }: ToolCallBlock): string {
    let id = [providerId, callId].find((candidate) => this.fits(candidate)) ?? '';

    for (let number = this.used.size; !this.fits(id); number += 1) id = `call_${number}`;
    this.used.add(id);

    return id;
  }

  private fits(id: string): boolean {
    return VALID_ID.test(id) && !this.used.has(id);
  }
}

const NO_RESULT: ResultItem = {
  seq: 0,
  failed: true,
  content: [
    textPart(
      'This call has no result: it was interrupted or is still running, and its outcome is unknown.',
    ),
  ],
};

/** The model that will read the messages, and how far back it accepts images and signatures. */
interface Reader {
  readonly info: ModelInfo;
  readonly imagesFromSeq: number;
  readonly signaturesFromSeq: number;
  /** The digest of the system prompt and tools, if the model binds its thinking to them. */
  readonly opening?: string;
}

export interface SentImage {
  readonly seq: number;
  readonly bytes: number;
}

export interface ValidMessages {
  readonly messages: readonly ModelMessage[];
  /** For each image that the model is known to be unable to take, the reason. */
  readonly omittedImages: readonly string[];
  /** How many of the oldest images have made way for newer ones. */
  readonly crowdedImages: number;
  readonly sentImages: readonly SentImage[];
  /** The digest to store with the reply, if its thinking will be bound to these messages. */
  readonly prefix?: string;
}

function hasText(text: string): boolean {
  return /\S/.test(text);
}

class MessageWriter {
  private readonly messages: ModelMessage[] = [];
  private readonly omittedImages: string[] = [];
  private readonly callIds = new CallIds();
  private readonly sentImages: SentImage[] = [];
  private crowdedImages = 0;
  private prefix: string | undefined;

  constructor(
    private readonly reader: Reader,
    /** How many images, from the oldest on, there is no room for. */
    private readonly excess: number,
  ) {
    this.prefix = reader.opening;
  }

  add(item: Item): void {
    if (item.kind === 'reply') this.addReply(item);
    else if (item.kind === 'input') this.addUser(this.validContent(item.content, item.seq));
    else if (item.kind === 'note') this.addNote(item.text);
    else this.addNote(`The earlier conversation was replaced by this summary.\n\n${item.text}`);
  }

  /** The messages so far, ready for a reply. More can still be added. */
  finished(): ValidMessages {
    return {
      messages: [...this.messages, ...this.prompting()],
      omittedImages: [...this.omittedImages],
      crowdedImages: this.crowdedImages,
      sentImages: [...this.sentImages],
      prefix: this.prefixWith(this.prompting()),
    };
  }

  private prefixWith(messages: readonly ModelMessage[]): string | undefined {
    return this.prefix && messages.reduce(extendPrefix, this.prefix);
  }

  private push(...messages: ModelMessage[]): void {
    this.prefix = this.prefixWith(messages);
    this.messages.push(...messages);
  }

  /** Providers want a user message or a result before each reply, and at the end. */
  private prompting(): ModelMessage[] {
    const last = this.messages.at(-1);
    if (last && last.role !== 'assistant') return [];

    return [{ role: 'user', content: [textPart(noteText('Continue.'))] }];
  }

  private addNote(text: string): void {
    this.addUser([textPart(noteText(text.toWellFormed()))]);
  }

  private addUser(content: readonly ContentPart[]): void {
    if (content.length > 0) this.push({ role: 'user', content });
  }

  private addReply(reply: ReplyItem): void {
    const { info, signaturesFromSeq } = this.reader;
    const prefix = this.prefixWith(this.prompting());
    const isInPlace = prefix === undefined || prefix === reply.prefix;
    const isOwn =
      isInPlace && reply.model === info.id && reply.seq > signaturesFromSeq && !reply.interrupted;
    const blocks: ModelBlock[] = [];
    const results: ModelMessage[] = [];

    for (const stored of reply.blocks) {
      const block = this.validBlock(stored, isOwn);
      if (block) blocks.push(block);

      if (block?.type === 'tool_call' && stored.type === 'tool_call') {
        results.push(this.resultMessage(block, reply.results.get(stored.callId) ?? NO_RESULT));
      }
    }

    if (blocks.every((block) => block.type === 'thought')) return;

    this.push(...this.prompting(), { role: 'assistant', blocks }, ...results);
  }

  private validBlock(block: AssistantBlock, isOwn: boolean): ModelBlock | undefined {
    const signature = isOwn && block.opaque !== undefined ? { opaque: block.opaque } : undefined;

    if (block.type === 'tool_call') {
      return {
        type: 'tool_call',
        id: this.callIds.next(block),
        name: validName(block.name),
        arguments: validArguments(block.arguments),
        ...signature,
      };
    }

    const isKept =
      block.type === 'text' ? hasText(block.text) : isOwn && (signature ?? hasText(block.text));

    return isKept ? { type: block.type, text: block.text.toWellFormed(), ...signature } : undefined;
  }

  private resultMessage(call: { id: string; name: string }, result: ResultItem): ModelMessage {
    const budget = resultBudget(this.reader.info.contextWindow);
    const content = this.validContent(result.content, result.seq).map((part) =>
      part.type === 'text' ? textPart(cutMiddle(part.text, budget)) : part,
    );

    return {
      role: 'tool',
      callId: call.id,
      name: call.name,
      content: content.length > 0 ? content : [textPart('(no output)')],
      failed: result.failed,
    };
  }

  private validContent(content: readonly ContentPart[], seq: number): ContentPart[] {
    return content.flatMap((part) => {
      if (part.type === 'text') return hasText(part.text) ? textPart(part.text.toWellFormed()) : [];

      const reason = this.admit(part, seq);

      return reason ? textPart(`[An image was left out: ${reason}.]`) : part;
    });
  }

  /** Takes note of an image, and gives the reason if it is left out. */
  private admit(image: Extract<ContentPart, { type: 'image' }>, seq: number): string | undefined {
    const unfit = whyUnfit(image, this.reader.info);

    if (unfit) {
      this.omittedImages.push(unfit);

      return unfit;
    }

    if (seq < this.reader.imagesFromSeq) return 'the provider refused it';

    if (this.crowdedImages < this.excess) {
      this.crowdedImages += 1;

      return 'the request has room only for newer ones';
    }

    this.sentImages.push({ seq, bytes: image.data.length });

    return undefined;
  }
}

/** A writer that has been through the first `count` items of a history, up to `last`. */
interface Progress {
  readonly readerKey: string;
  readonly writer: MessageWriter;
  readonly count: number;
  readonly last?: Item;
}

/** A history only grows until it is replaced, so each request carries on from the one before. */
const progressOf = new WeakMap<readonly Item[], Progress>();

function awaitsResults(item: Item): boolean {
  if (item.kind !== 'reply') return false;

  return item.blocks.some((block) => block.type === 'tool_call' && !item.results.has(block.callId));
}

function progressFor(items: readonly Item[], reader: Reader): Progress {
  const { info, imagesFromSeq, signaturesFromSeq, opening } = reader;
  const excess = crowdedOut(items, info, imagesFromSeq);
  const { id, images, maxImageBytes, contextWindow } = info;
  const readerKey = [
    id,
    images,
    maxImageBytes,
    contextWindow,
    imagesFromSeq,
    signaturesFromSeq,
    opening,
    excess,
  ].join();
  const known = progressOf.get(items);

  if (known?.readerKey === readerKey && items[known.count - 1] === known.last) return known;

  return { readerKey, writer: new MessageWriter(reader, excess), count: 0 };
}

/** Turns any history into messages that the model accepts. More items only add messages. */
export function validMessages(items: readonly Item[], reader: Reader): ValidMessages {
  const last = items.at(-1);

  // A reply that broke off just now is asked for afresh, not continued.
  const count = last?.kind === 'reply' && last.interrupted ? items.length - 1 : items.length;
  const progress = progressFor(items, reader);
  const fresh = items.slice(progress.count, count);

  for (const item of fresh) progress.writer.add(item);

  // What stands in for a missing result must not outlive the wait for it.
  if (fresh.some(awaitsResults)) progressOf.delete(items);
  else progressOf.set(items, { ...progress, count, last: items[count - 1] });

  return progress.writer.finished();
}
