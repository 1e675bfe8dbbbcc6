import type { ModelSpending, Spending } from '../base/events/saved-state.js';
import type { EventOf, SessionEvent } from '../base/events/session-event.js';
import type { WorkUsage } from '../base/events/values.js';
import { sum } from './context/tokens.js';
import { addUsage, totalTokens } from './usage.js';

export const NOTHING_SPENT: Spending = { models: [] };

const NO_TOKENS = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };

function withRequest(
  models: readonly ModelSpending[],
  { model, usage = NO_TOKENS, costUsd }: EventOf<'usage_reported'>,
): ModelSpending[] {
  const index = models.findIndex((each) => each.model === model);
  const before = models[index] ?? { requests: 0, priced: 0, usage: NO_TOKENS, costUsd: 0 };

  const after = {
    model,
    requests: before.requests + 1,
    priced: before.priced + (costUsd === undefined ? 0 : 1),
    costUsd: before.costUsd + (costUsd ?? 0),
    usage: addUsage(before.usage, usage),
  };

  return index < 0 ? [...models, after] : models.with(index, after);
}

function meterAfter(meter: Spending['meter'], event: SessionEvent): Spending['meter'] {
  switch (event.type) {
    case 'usage_reported':
      return event.context ? { model: event.model, ...event.context } : meter;
    case 'context_cleared':
      return meter && { ...meter, used: 0 };
    case 'compaction_finished':
      return meter && event.status === 'completed' && event.tokensAfter !== undefined
        ? { ...meter, used: event.tokensAfter }
        : meter;
    default:
      return meter;
  }
}

/** What a session and its subagents have used after this event. The same object if no more. */
export function spendingAfter(before: Spending, event: SessionEvent): Spending {
  const isCharge = event.type === 'usage_reported' && (event.usage ?? event.costUsd) !== undefined;
  const models = isCharge ? withRequest(before.models, event) : before.models;
  const meter = event.agentId === undefined ? meterAfter(before.meter, event) : before.meter;

  return models === before.models && meter === before.meter ? before : { meter, models };
}

/** What was used from one moment to a later one. Undefined if no provider counted anything. */
export function usageBetween(before: Spending, after: Spending): WorkUsage | undefined {
  const added = (count: (each: ModelSpending) => number): number =>
    sum(after.models, count) - sum(before.models, count);

  const total = added(({ usage }) => totalTokens(usage));
  if (total === 0) return undefined;

  const thought = added(({ usage }) => usage.thought ?? 0);

  return {
    input: added(({ usage }) => usage.input),
    output: added(({ usage }) => usage.output) - thought,
    cacheRead: added(({ usage }) => usage.cacheRead),
    cacheWrite: added(({ usage }) => usage.cacheWrite),
    total,
    ...(thought > 0 && { thought }),
    ...(added(({ priced }) => priced) > 0 && { costUsd: added(({ costUsd }) => costUsd) }),
  };
}

const AMOUNTS = [
  'input',
  'output',
  'thought',
  'cacheRead',
  'cacheWrite',
  'total',
  'costUsd',
] as const;

/** Their sum or, with a `sign` of -1, what is left of the first. Undefined if that is nothing. */
export function combinedUsage(
  first: WorkUsage | undefined,
  second: WorkUsage | undefined,
  sign: 1 | -1 = 1,
): WorkUsage | undefined {
  if (!second) return first;

  const result: WorkUsage = { ...NO_TOKENS, total: 0, ...first };

  for (const key of AMOUNTS) {
    if (second[key] !== undefined)
      result[key] = Math.max(0, (result[key] ?? 0) + sign * second[key]);
  }

  return result.total > 0 ? result : undefined;
}

/** Undefined if no request had a known price, which must not be passed off as zero. */
export function costOf(models: readonly ModelSpending[]): number | undefined {
  return models.some(({ priced }) => priced > 0) ? sum(models, (each) => each.costUsd) : undefined;
}
