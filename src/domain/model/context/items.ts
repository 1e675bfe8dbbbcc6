import type { AssistantBlock, ContentPart } from '../../base/events/messages.js';
import type {
  ResultItem,
  InputItem,
  NoteItem,
  SummaryItem,
} from '../../base/events/saved-state.js';

/** A reply holds the results of its own calls, so that nothing can come between or part them. */
export interface ReplyItem {
  readonly kind: 'reply';
  readonly seq: number;
  readonly model: string;
  readonly blocks: AssistantBlock[];
  readonly interrupted: boolean;
  /** A digest of the request that it answers, if its thinking is bound to that. */
  readonly prefix?: string;
  readonly results: Map<string, ResultItem>;
}

/** One step of a model's history. `seq` is that of the event that it came from. */
export type Item = InputItem | NoteItem | SummaryItem | ReplyItem;

export function textPart(text: string): ContentPart {
  return { type: 'text', text };
}

export function textOf(content: readonly ContentPart[]): string {
  return content.map((part) => (part.type === 'text' ? part.text : '[image]')).join('\n');
}

export function hasCalls(reply: ReplyItem): boolean {
  return reply.blocks.some((block) => block.type === 'tool_call');
}

/** Marks text as coming from Berth, although it travels as the user's. */
export function noteText(text: string): string {
  return `<context_note>\n${text}\n</context_note>`;
}

/** Asks for a value as the last reply. */
export function outputInstruction(schema: string): string {
  return `A program reads your final reply to this request. Use tools as you need. Then reply with only one JSON value that fits this JSON Schema, and no other text. Give the value, not the schema.\n${schema}`;
}
