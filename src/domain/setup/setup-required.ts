import type { Configuration } from '../../ports/configuration.js';
import { Failure } from '../base/failure.js';
import { resolvePath } from '../workspace/paths.js';
import { OFFLINE_MODEL, providerOf } from './model-name.js';
import { HOSTED_PRESETS } from './presets.js';

/** What to tell a user who has no model yet. */
export function setupRequired(home: string): Failure {
  const keyVariables = HOSTED_PRESETS.map(({ keyVariable }) => keyVariable);
  const steps = [
    'Berth has no model yet. Do one of these, then try again:',
    '- Run `berth login` in a terminal.',
    `- Set one of ${keyVariables.join(', ')} where Berth is started.`,
    `- Name a local server's model in ${resolvePath(home, 'config.json')}, such as {"model": "ollama/qwen3"}.`,
    `- Try Berth without a language model: set BERTH_MODEL=${OFFLINE_MODEL}.`,
  ];

  return new Failure('auth_required', steps.join('\n'));
}

/** The model for a new session. Throws `auth_required`, with the steps, if none can be used. */
export function requireModel({ home, model, providers }: Configuration): string {
  if (model === undefined) throw setupRequired(home);

  const provider = providerOf(model, providers);
  if (!provider?.needsKey || provider.apiKey !== undefined) return model;

  throw new Failure(
    'auth_required',
    `${model} needs a key for ${provider.id}. Run \`berth login\` in a terminal, or set ${provider.keySource} where Berth is started, then try again.`,
  );
}
