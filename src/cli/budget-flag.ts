import { InvalidArgumentError } from 'commander';
import type { Budget } from '../domain/base/events/values.js';
import { budgetIn } from '../domain/base/text/budget.js';

const FORMS =
  'Give tokens, as in 200000 or 200k, or dollars, as in 0.50usd. A shell takes a "$" for a variable unless it is in single quotes.';

/** Reads one `--budget`. A second may add the other unit. */
export function parseBudget(text: string, earlier: Budget = {}): Budget {
  const budget = budgetIn(text);
  if (!budget) throw new InvalidArgumentError(FORMS);

  const amount = budget.tokens ?? budget.usd ?? 0;

  if (amount <= 0) throw new InvalidArgumentError(`It must be above 0. ${FORMS}`);
  if (amount > Number.MAX_SAFE_INTEGER) throw new InvalidArgumentError('It is too large.');

  if (Object.keys(budget).some((unit) => unit in earlier)) {
    throw new InvalidArgumentError('Give at most one budget in tokens and one in dollars.');
  }

  return { ...earlier, ...budget };
}
