import type { Budget } from '../events/values.js';

const SCALES: Readonly<Record<string, number>> = { k: 1e3, m: 1e6 };

/** A comma or a point before three digits may be meant either way, so each has only one use. */
const TOKENS = /^(\d+|[1-9]\d{0,2}(?:[,_ ]\d{3})+|\d+\.\d+(?= ?[km])) ?([km]?)(?: ?tokens?)?$/;

/** Tokens are whole, so a fraction needs no unit. A bare `.50` is what a shell leaves of `$1.50`. */
const DOLLARS =
  /^(?:(?:\$|usd) ?((?:\d*\.)?\d+)|((?:\d*\.)?\d+) ?(?:\$|usd|dollars?)|(\d+\.\d\d?|0\.\d+))$/;

/** An amount of tokens or dollars as a person types it. Undefined if it is neither. */
export function budgetIn(typed: string): Budget | undefined {
  const text = typed.trim().toLowerCase();
  const [, before, after, bare] = DOLLARS.exec(text) ?? [];
  const usd = before ?? after ?? bare;
  if (usd) return { usd: Number(usd) };

  const [, digits, scale = ''] = TOKENS.exec(text) ?? [];
  if (!digits) return undefined;

  return { tokens: Math.round(Number(digits.replace(/[,_ ]/g, '')) * (SCALES[scale] ?? 1)) };
}
