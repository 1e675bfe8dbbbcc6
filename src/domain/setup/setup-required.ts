import { Failure } from '../failure.js';
import { resolvePath } from '../workspace/paths.js';

export const OFFLINE_MODEL = 'builtin/offline';

/** What to tell a user who has no model yet. */
export function setupRequired(home: string): Failure {
  const steps = [
    'Berth has no model yet. Do one of these, then try again:',
    '- Run `berth login` in a terminal.',
    '- Set ANTHROPIC_API_KEY, OPENAI_API_KEY, GEMINI_API_KEY, OPENROUTER_API_KEY or DEEPSEEK_API_KEY where Berth is started.',
    `- Name a local server's model in ${resolvePath(home, 'config.json')}, such as {"model": "ollama/qwen3"}.`,
    `- Try Berth without a language model: set BERTH_MODEL=${OFFLINE_MODEL}.`,
  ];

  return new Failure('auth_required', steps.join('\n'));
}
