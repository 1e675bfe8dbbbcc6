import type { Conversation } from './context/conversation.js';
import { hasCalls, type InputItem, type Item } from './context/items.js';
import { itemTokens, sum } from './context/tokens.js';

export interface KeepBudget {
  /** For recent work. */
  readonly recentTokens: number;
  /** For what the model has yet to answer, which is kept whole or not at all. */
  readonly unansweredTokens: number;
}

export interface CompactionPlan {
  /** What the summary will stand for. */
  readonly older: readonly Item[];
  /** The part of the user's request that is among `older`, or was compacted before. */
  readonly request: readonly InputItem[];
  readonly keepFromSeq: number;
}

/** Where the newest input, or else the newest results, begin. */
function unansweredFrom(items: readonly Item[]): number {
  const last = items.findLastIndex((item) => item.kind === 'reply' && !item.interrupted);
  const input = items.findLastIndex((item) => item.kind === 'input');
  const reply = items[last];

  if (input > last) return input;

  return reply?.kind === 'reply' && hasCalls(reply) ? last : items.length;
}

/** Splits a history between items, and so never between a call and its result. */
export function planCompaction(conversation: Conversation, budget: KeepBudget): CompactionPlan {
  const { items } = conversation;
  const unanswered = unansweredFrom(items);
  const fits = sum(items.slice(unanswered), itemTokens) <= budget.unansweredTokens;
  let keepFromSeq = (items.at(-1)?.seq ?? 0) + 1;
  let tokens = 0;

  for (let index = items.length - 1; index >= 0; index -= 1) {
    const item = items[index];
    if (!item || item.kind === 'summary') break;

    tokens += itemTokens(item);
    if (tokens > budget.recentTokens && !(fits && index >= unanswered)) break;

    keepFromSeq = item.seq;
  }

  return {
    older: items.filter((item) => item.seq < keepFromSeq && !conversation.isStanding(item)),
    request: conversation.request.filter((item) => item.seq < keepFromSeq),
    keepFromSeq,
  };
}
