import { assemble } from '../adapters/local/config/assemble.js';
import { readKeys } from '../adapters/local/config/credentials.js';
import { FileConfiguration } from '../adapters/local/config/file-configuration.js';
import { homeOf } from '../adapters/local/config/home.js';
import { signInSecrets } from '../adapters/local/config/sign-in-files.js';
import { Redactor } from '../domain/base/text/redactor.js';
import { OFFLINE_MODEL } from '../domain/setup/model-name.js';
import type { Environment } from '../ports/configuration.js';

/** Masks every secret that can be known. A broken file costs only those that it names. */
export async function knownSecrets(variables: Environment): Promise<Redactor> {
  const environment = { ...variables, BERTH_MODEL: OFFLINE_MODEL };

  const { secrets } = await new FileConfiguration().load(environment).catch(async () => {
    const storedKeys = await readKeys(homeOf(environment)).catch(() => new Map<string, string>());

    const tokens = await signInSecrets(homeOf(environment));

    return { secrets: [...assemble({ environment, storedKeys }).secrets, ...tokens] };
  });

  return new Redactor(secrets);
}
