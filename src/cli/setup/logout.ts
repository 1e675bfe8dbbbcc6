import { type SetupServices, setupServices } from '../../composition/setup-services.js';
import { credentialSourceOf, hasCredential } from '../../domain/setup/account.js';
import type { Provider } from '../../ports/configuration.js';
import { print } from '../output.js';

async function stillSignedIn(
  { setup }: SetupServices,
  providerId: string | undefined,
): Promise<readonly Provider[]> {
  try {
    const withKey = (await setup.providers()).filter(hasCredential);

    return providerId === undefined ? withKey : withKey.filter(({ id }) => id === providerId);
  } catch {
    // A mistake in the configuration does not undo the sign-out.
    return [];
  }
}

export async function logout(providerId: string | undefined): Promise<boolean> {
  const services = setupServices(process.env);
  const removed = await services.setup.removeKeys(providerId);

  const lines = [
    removed.length > 0
      ? `Removed the stored key of ${removed.join(', ')}.`
      : 'No stored key to remove.',
    ...(await stillSignedIn(services, providerId)).map(
      (provider) =>
        `${provider.id} still has a key from ${credentialSourceOf(provider) ?? ''}. Unset it to sign out.`,
    ),
  ];

  print(lines.join('\n'));

  return true;
}
