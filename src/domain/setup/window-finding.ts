import type { Finding } from './finding.js';

/** Berth's own prompt and one page of a file already fill most of this. */
const SMALL_WINDOW = 16_384;

interface Windows {
  /** What Berth goes by. */
  readonly used: number;
  readonly isSelfHosted: boolean;
  readonly configured: number | undefined;
  readonly served: number | undefined;
}

export function windowFinding({ used, isSelfHosted, configured, served }: Windows): Finding {
  const warning = (detail: string, remedy: string): Finding => ({
    topic: 'Window',
    status: 'warning',
    detail,
    remedy,
  });

  if (served !== undefined && served < used) {
    return warning(
      `the server holds ${served} tokens, but Berth goes by ${used}`,
      'Remove the model\'s "contextWindow" from config.json, or raise the server\'s, and open a new session.',
    );
  }

  if (used < SMALL_WINDOW) {
    return warning(
      `${used} tokens, too few for most work`,
      'Raise it to 32768 or more: -c for llama.cpp, OLLAMA_CONTEXT_LENGTH for Ollama, the context length in LM Studio, or "contextWindow" in config.json.',
    );
  }

  if (isSelfHosted && configured === undefined && served === undefined) {
    return warning(
      `${used} tokens are assumed, since the server does not say`,
      'If that is wrong, set the model\'s "contextWindow" in config.json.',
    );
  }

  return { topic: 'Window', status: 'ok', detail: `${used} tokens` };
}
