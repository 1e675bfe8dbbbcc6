import { InvalidArgumentError } from 'commander';
import type { Budget } from '../domain/base/events/values.js';

const SCALES: Readonly<Record<string, number>> = { k: 1e3, m: 1e6 };

/** A comma or a point before three digits may be meant either way, so each has only one use. */
const TOKENS = /^(?:(\d+|[1-9]\d{0,2}(?:[,_ ]\d{3})+)|(\d+(?:\.\d+)?) ?([km]))(?: ?tokens?)?$/;
const DOLLARS = /^(?:(?:\$|usd) ?(\d*\.?\d+)|(\d*\.?\d+) ?(?:\$|usd|dollars?))$/;

const FORMS =
  'Give tokens, as in 200000 or 200k, or dollars, as in 0.50usd. A shell takes a "$" for a variable unless it is in single quotes.';

function amountIn(text: string): Budget | undefined {
  const [, before, after] = DOLLARS.exec(text) ?? [];
  if (before ?? after) return { usd: Number(before ?? after) };

  const [, whole, scaled, scale = ''] = TOKENS.exec(text) ?? [];
  if (whole) return { tokens: Number(whole.replace(/\D/g, '')) };

  return scaled ? { tokens: Math.round(Number(scaled) * (SCALES[scale] ?? 1)) } : undefined;
}

/** Reads one `--budget`. A second may add the other unit. */
export function parseBudget(text: string, earlier: Budget = {}): Budget {
  const budget = amountIn(text.trim().toLowerCase());
  if (!budget) throw new InvalidArgumentError(FORMS);

  const amount = budget.tokens ?? budget.usd ?? 0;

  if (amount <= 0) throw new InvalidArgumentError(`It must be above 0. ${FORMS}`);
  if (amount > Number.MAX_SAFE_INTEGER) throw new InvalidArgumentError('It is too large.');

  if (Object.keys(budget).some((unit) => unit in earlier)) {
    throw new InvalidArgumentError('Give at most one budget in tokens and one in dollars.');
  }

  return { ...earlier, ...budget };
}
