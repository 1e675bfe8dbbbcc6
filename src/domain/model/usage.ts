import type { ModelInfo, ModelReply, ModelRequest } from '../../ports/model.js';
import type { EventOf } from '../base/events/session-event.js';
import type { TokenUsage } from '../base/events/values.js';
import { Failure } from '../base/failure.js';
import { fixedTokens, sum, textTokens } from './context/tokens.js';

const KINDS = ['input', 'output', 'cacheRead', 'cacheWrite'] as const;

/** No server is run with a smaller window, so a lower count is wrong rather than cut. */
const SMALLEST_WINDOW = 2000;

export function totalTokens(usage: TokenUsage): number {
  return sum(KINDS, (kind) => usage[kind]);
}

export function addUsage(a: TokenUsage, b: TokenUsage): TokenUsage {
  const thought = (a.thought ?? 0) + (b.thought ?? 0);

  return {
    input: a.input + b.input,
    output: a.output + b.output,
    cacheRead: a.cacheRead + b.cacheRead,
    cacheWrite: a.cacheWrite + b.cacheWrite,
    ...(thought > 0 && { thought }),
  };
}

export function inputTokens(usage: TokenUsage): number {
  return totalTokens(usage) - usage.output;
}

type Charge = Omit<ModelReply, 'blocks' | 'stop'>;

/** The failure of a reply that had already cost tokens. */
export class ChargedFailure extends Failure {
  constructor(
    failure: Failure,
    readonly charge: Charge,
  ) {
    super(failure.code, failure.message, failure);
  }
}

/** Servers that do not count report zeros, which must not pass for a measurement. */
export function usageEvent(info: ModelInfo, reply: Charge): EventOf<'usage_reported'> {
  const { usage, costUsd } = reply;
  const event = { type: 'usage_reported', model: info.id } as const;
  if (!usage || totalTokens(usage) === 0) return event;

  const cost = costUsd ?? costOf(info, usage, reply);

  return { ...event, usage, ...(cost !== undefined && { costUsd: cost }) };
}

export function costOf(info: ModelInfo, usage: TokenUsage, reply: Charge): number | undefined {
  const { serviceTier: tier, contextTokens = totalTokens(usage) } = reply;
  // The usage of a continued reply counts its prompt more than once.
  const prompt = contextTokens - usage.output;
  const long = info.longContextPrices?.findLast(({ above }) => prompt > above);
  const prices = long?.prices ?? info.prices;
  const factor = Object.entries(info.tierPriceFactors ?? {}).find(([name]) => name === tier)?.[1];

  return prices && (sum(KINDS, (kind) => usage[kind] * prices[kind]) * (factor ?? 1)) / 1e6;
}

/** Thinking and images are left out, since servers differ too much in how they count them. */
function visibleTokens(request: ModelRequest): number {
  const history = sum(request.messages, (message) => {
    const pieces = message.role === 'assistant' ? message.blocks : message.content;

    return sum([...pieces], (piece) => (piece.type === 'text' ? textTokens(piece.text) : 0));
  });

  return fixedTokens(request) + history;
}

/** Whether the server counted far less than was sent. A count at a usual window size is a clue. */
export function seemsCut(request: ModelRequest, usage: TokenUsage): boolean {
  const counted = inputTokens(usage);
  if (counted < SMALLEST_WINDOW) return false;

  const usualWindow = 2 ** Math.round(Math.log2(counted));
  const isAtUsualWindow = Math.abs(counted - usualWindow) <= 8;

  return visibleTokens(request) > counted * (isAtUsualWindow ? 1.25 : 2.5);
}
