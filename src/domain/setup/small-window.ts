import type { ModelInfo } from '../../ports/model.js';

/** Berth's own prompt and one page of a file already fill most of this. */
export const SMALL_WINDOW = 16_384;

/** Enough to work in, and within the memory of most machines that run a model. */
export const AGENT_WINDOW = 32_768;

/** What a session and the doctor both say of a window that is too small for an agent. */
export function smallWindow(
  tokens: number,
  { windowRemedy = `Raise it to ${AGENT_WINDOW} or more.` }: ModelInfo,
): { detail: string; remedy: string } | undefined {
  if (tokens >= SMALL_WINDOW) return undefined;

  return { detail: `${tokens} tokens, too few for most work`, remedy: windowRemedy };
}
