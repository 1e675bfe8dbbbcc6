import type { AccountStatus } from '../../ports/account.js';
import type { Configuration } from '../../ports/configuration.js';
import { Failure } from '../base/failure.js';
import { resolvePath } from '../workspace/paths.js';
import { OFFLINE_MODEL, providerOf } from './model-name.js';
import { HOSTED_PRESETS } from './presets.js';

/** The state is that of the model which a new session would use. */
export function accountStatusOf({ model, providers }: Configuration): AccountStatus {
  const withKey = providers.filter(({ apiKey }) => apiKey !== undefined).map(({ id }) => id);
  const provider = model === undefined ? undefined : providerOf(model, providers);

  if (provider?.apiKey !== undefined) return { state: 'authenticated', providers: withKey };

  const isMissing = model === undefined || provider?.needsKey === true;

  return { state: isMissing ? 'unauthenticated' : 'not_required', providers: withKey };
}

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
