import type { AccountStatus } from '../../ports/account.js';
import type { Configuration, Provider } from '../../ports/configuration.js';
import { Failure } from '../base/failure.js';
import { digest } from '../base/text/digest.js';
import { resolvePath } from '../workspace/paths.js';
import { OFFLINE_MODEL, providerOf } from './model-name.js';
import { HOSTED_PRESETS } from './presets.js';

type Credentials = Pick<Provider, 'apiKey' | 'apiKeyCommand' | 'headerKeySource' | 'keySource'>;

/** Where its credential comes from, if it has one. */
export function credentialSourceOf(provider: Credentials): string | undefined {
  const { apiKey, apiKeyCommand, headerKeySource, keySource } = provider;
  const sources = [(apiKey ?? apiKeyCommand) && keySource, headerKeySource].filter(Boolean);

  return sources.join(' and ') || undefined;
}

/** A command counts without having run. */
export function hasCredential(provider: Credentials): boolean {
  return credentialSourceOf(provider) !== undefined;
}

/** The state is that of the model which a new session would use. */
export function accountStatusOf({
  model,
  providers,
}: Pick<Configuration, 'model' | 'providers'>): AccountStatus {
  const withKey = providers.filter(hasCredential).map(({ id }) => id);
  const provider = model === undefined ? undefined : providerOf(model, providers);

  if (provider && hasCredential(provider)) return { state: 'authenticated', providers: withKey };

  const isMissing = model === undefined || provider?.needsKey === true;

  return { state: isMissing ? 'unauthenticated' : 'not_required', providers: withKey };
}

/**
 * Tells one set-up of models from another. The offline model stands in only for the one that it was
 * chosen over, so that a later set-up which does not work says why.
 */
export function setupDigest({
  model,
  providers,
}: Pick<Configuration, 'model' | 'providers'>): string {
  const places = providers.map(({ id, baseUrl, keySource }) => [id, baseUrl, keySource]);

  return digest(JSON.stringify([model, places]));
}

/** What to tell a user who has no model yet. */
export function setupRequired(home: string): Failure {
  const keyVariables = HOSTED_PRESETS.map(({ keyVariable }) => keyVariable);
  const steps = [
    'Berth has no model yet. Run `berth login` in a terminal.',
    '',
    'Or do one of these, then try again:',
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
  if (!provider?.needsKey || hasCredential(provider)) return model;

  throw new Failure(
    'auth_required',
    `${model} needs a key for ${provider.id}. Run \`berth login\` in a terminal, or set ${provider.keySource} where Berth is started, then try again.`,
  );
}
