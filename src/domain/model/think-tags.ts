// A server without a reasoning parser leaves a model's thinking in its text, between tags.
import type { ModelBlock, ModelReply } from '../../ports/model.js';
import type { Channel } from '../base/events/messages.js';

const TAGS = [
  { open: '<think>', close: '</think>' },
  { open: '<thinking>', close: '</thinking>' },
  { open: '<thought>', close: '</thought>' },
  { open: '<seed:think>', close: '</seed:think>' },
  { open: '[THINK]', close: '[/THINK]' },
  { open: '◁think▷', close: '◁/think▷' },
];

interface Piece {
  readonly type: Channel;
  readonly text: string;
}

function piecesOf(type: Channel, text: string): Piece[] {
  return text === '' ? [] : [{ type, text }];
}

/** How many of a text's last characters may be the start of a tag. */
function partialLength(text: string, tag: string): number {
  let length = tag.length - 1;
  while (length > 0 && !text.endsWith(tag.slice(0, length))) length -= 1;

  return length;
}

/** Parts the thinking that leads a reply from its answer, alike however the text is cut up. */
export class ThinkTags {
  private place: 'start' | 'opened' | 'thinking' | 'closed' | 'answer' = 'start';
  private close = '';
  /** White space at the start, which is the answer's own unless a tag follows. */
  private blank = '';
  /** What may turn out to be a tag. */
  private held = '';

  get hasFound(): boolean {
    return this.close !== '';
  }

  push(piece: string): Piece[] {
    const text = this.held + piece;
    this.held = '';

    if (this.place === 'start') return this.begin(text);
    if (this.place === 'answer') return piecesOf('text', text);
    if (this.place === 'thinking') return this.think(text);

    // White space after a tag belongs to the tag.
    const rest = text.trimStart();
    if (rest === '') return [];

    this.place = this.place === 'opened' ? 'thinking' : 'answer';

    return this.push(rest);
  }

  /** What was still held back when the reply ended. */
  end(): Piece[] {
    return piecesOf(this.place === 'start' ? 'text' : 'thought', this.blank + this.held);
  }

  private begin(text: string): Piece[] {
    const rest = text.trimStart();
    const tag = TAGS.find(({ open }) => rest.startsWith(open));

    if (!tag && TAGS.some(({ open }) => open.startsWith(rest))) {
      this.blank += text.slice(0, text.length - rest.length);
      this.held = rest;

      return [];
    }

    const { blank } = this;

    this.blank = '';
    this.place = tag ? 'opened' : 'answer';
    this.close = tag?.close ?? '';

    return this.push(tag ? rest.slice(tag.open.length) : blank + text);
  }

  private think(text: string): Piece[] {
    const end = text.indexOf(this.close);

    if (end >= 0) {
      this.place = 'closed';

      return [
        ...piecesOf('thought', text.slice(0, end)),
        ...this.push(text.slice(end + this.close.length)),
      ];
    }

    const sure = text.length - partialLength(text, this.close);
    this.held = text.slice(sure);

    return piecesOf('thought', text.slice(0, sure));
  }
}

/** The whole reply, parted as its deltas were. What the provider keeps with a text stays with it. */
export function withThinkingApart(reply: ModelReply): ModelReply {
  const tags = new ThinkTags();

  const blocks = reply.blocks.flatMap((block): ModelBlock[] => {
    if (block.type !== 'text') return [block];

    return tags
      .push(block.text)
      .map((piece) => (piece.type === 'text' ? { ...block, ...piece } : piece));
  });

  return tags.hasFound ? { ...reply, blocks: [...blocks, ...tags.end()] } : reply;
}
