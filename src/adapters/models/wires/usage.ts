import type { TokenUsage } from '../../../domain/base/events/values.js';
import { countOf } from '../../../domain/base/text/json.js';

/** For providers whose count of the prompt includes its cached tokens. */
export function splitUsage(counts: {
  readonly prompt: unknown;
  readonly output: unknown;
  readonly cacheRead: unknown;
  readonly cacheWrite?: unknown;
}): TokenUsage {
  const cacheRead = countOf(counts.cacheRead);
  const cacheWrite = countOf(counts.cacheWrite);
  const input = Math.max(0, countOf(counts.prompt) - cacheRead - cacheWrite);

  return { input, output: countOf(counts.output), cacheRead, cacheWrite };
}
