import { distance, nearestName } from '../base/text/nearest-name.js';

/** Swapping two letters counts as two. */
const MOST_SLIPS = 2;

/**
 * The one of `tools` that a rule's name was meant to be, if it is only nearly one. Any other name
 * may be that of an MCP server's tool or an embedder's.
 */
export function toolMeantBy(name: string, tools: readonly string[]): string | undefined {
  if (name.endsWith('*') || tools.includes(name)) return undefined;

  const typed = name.toLowerCase();
  const nearest = nearestName(typed, tools);
  if (distance(typed, nearest) <= MOST_SLIPS) return nearest;

  // Other agents call their tools `Read` and `Edit`.
  return tools.find((tool) => tool.startsWith(`${typed}_`));
}
