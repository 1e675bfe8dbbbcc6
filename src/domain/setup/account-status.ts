import type { AccountStatus } from '../../ports/account.js';
import type { Configuration } from '../../ports/configuration.js';
import { providerOf } from './model-name.js';

/** The state is that of the model which a new session would use. */
export function accountStatusOf({ model, providers }: Configuration): AccountStatus {
  const withKey = providers.filter(({ apiKey }) => apiKey !== undefined).map(({ id }) => id);
  const provider = model === undefined ? undefined : providerOf(model, providers);

  if (provider?.apiKey !== undefined) return { state: 'authenticated', providers: withKey };

  const isMissing = model === undefined || provider?.needsKey === true;

  return { state: isMissing ? 'unauthenticated' : 'not_required', providers: withKey };
}
