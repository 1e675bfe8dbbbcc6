import type { ModelMessage, ModelRequest, ToolSpec } from '../../../ports/model.js';
import type { ContentPart } from '../../base/events/messages.js';
import { utf8Length } from '../../base/text/size.js';
import type { Item } from './items.js';

export const CHARACTERS_PER_TOKEN = 4;

/** The part of the window that one tool result may fill. */
const RESULT_SHARE = 0.5;
const IMAGE_TOKENS = 1500;
const MESSAGE_TOKENS = 4;
const TOOL_TOKENS = 10;

type Piece = ContentPart | { readonly text: string } | { readonly arguments: string };

export function sum<T>(values: Iterable<T>, size: (value: T) => number): number {
  let total = 0;
  for (const value of values) total += size(value);

  return total;
}

/** An estimate. Bytes track tokens better than characters do outside English. */
export function textTokens(text: string): number {
  return Math.ceil(utf8Length(text) / CHARACTERS_PER_TOKEN);
}

function pieceTokens(piece: Piece): number {
  if ('text' in piece) return textTokens(piece.text);

  return 'arguments' in piece ? textTokens(piece.arguments) : IMAGE_TOKENS;
}

export function piecesTokens(pieces: readonly Piece[]): number {
  return MESSAGE_TOKENS + sum(pieces, pieceTokens);
}

/** Requests share their earlier messages and their tools' schemas, so each is measured once. */
const tokensOf = new WeakMap<object, number>();

function measureOnce(value: object, measure: () => number): number {
  let tokens = tokensOf.get(value);
  if (tokens === undefined) tokensOf.set(value, (tokens = measure()));

  return tokens;
}

export function messageTokens(message: ModelMessage): number {
  const pieces = message.role === 'assistant' ? message.blocks : message.content;

  return measureOnce(message, () => piecesTokens(pieces));
}

function toolTokens({ name, description, parameters }: ToolSpec): number {
  const tokens = measureOnce(parameters, () => textTokens(JSON.stringify(parameters)));

  return TOOL_TOKENS + textTokens(name) + textTokens(description) + tokens;
}

/** What every request carries, however short its history. */
export function fixedTokens({ system, tools }: Pick<ModelRequest, 'system' | 'tools'>): number {
  return textTokens(system) + sum(tools, toolTokens);
}

export function itemTokens(item: Item): number {
  if (item.kind === 'input') return piecesTokens(item.content);
  if (item.kind !== 'reply') return piecesTokens([item]);

  const results = sum(item.results.values(), (result) => piecesTokens(result.content));

  return piecesTokens(item.blocks) + results;
}

interface Measured {
  readonly items: readonly Item[];
  readonly measured?: { readonly seq: number; readonly tokens: number };
}

/** The last measured size plus an estimate of what came after it; 0 if none was measured. */
function measuredTokens({ measured, items }: Measured): number {
  if (!measured) return 0;

  const last = items.findLastIndex((item) => item.seq < measured.seq);
  const reply = items[last];
  const results = reply?.kind === 'reply' ? [...reply.results.values()] : [];
  const laterResults = results.filter((result) => result.seq > measured.seq);

  return (
    measured.tokens +
    sum(laterResults, (result) => piecesTokens(result.content)) +
    sum(items.slice(last + 1), itemTokens)
  );
}

/** The larger of measurement and estimate, since some servers report too little or nothing. */
export function contextTokens(conversation: Measured, request: ModelRequest): number {
  const estimate = fixedTokens(request) + sum(request.messages, messageTokens);

  return Math.max(estimate, measuredTokens(conversation));
}

export function formatTokens(tokens: number): string {
  return String(Math.round(tokens)).replace(/\B(?=(\d{3})+$)/g, ',');
}

/** The most characters of one result that a model with this window is given. */
export function resultBudget(window: number): number {
  return Math.floor(window * RESULT_SHARE * CHARACTERS_PER_TOKEN);
}
