import { Redactor } from '../../../domain/base/text/redactor.js';
import { secretValues, serverSecrets } from '../../../domain/permissions/secrets.js';
import {
  KEY_VARIABLES,
  PRESETS,
  PRIVATE_VARIABLES,
  TOKEN_VARIABLE,
} from '../../../domain/setup/presets.js';
import type { Configuration, Environment, ProviderKeys } from '../../../ports/configuration.js';
import { foldCase, variable } from './home.js';
import type { UserSettings } from './parse-files.js';
import { headerSecrets, secretHeaderVariables } from './provider-headers.js';
import { storeSecrets } from './store-setting.js';

/** A shorter key is one of the words that local servers are given, such as `lm-studio`. */
export const SHORTEST_KEY = 12;

export function withoutKeys(environment: Environment, keys: ProviderKeys): Environment {
  const hidden = new Set(keys.variables.map(foldCase));
  const redactor = new Redactor(keys.values);

  // A key that was copied into another variable is still a key.
  return Object.fromEntries(
    Object.entries(environment).filter(
      ([name, value]) =>
        value !== undefined && !hidden.has(foldCase(name)) && redactor.text(value) === value,
    ),
  );
}

/** Every secret, in use or not, and the environment that is left without the providers' keys. */
export function separateSecrets(
  environment: Environment,
  storedKeys: ReadonlyMap<string, string>,
  file: UserSettings,
): Pick<Configuration, 'secrets' | 'childEnvironment' | 'keys'> {
  const inFile = Object.values(file.providers ?? {});
  const valuesOf = (names: readonly string[]): string[] =>
    names.flatMap((name) => variable(environment, name) ?? []);

  const keyNames = inFile.flatMap((entry) => entry.apiKeyEnv ?? []);
  const headerNames = inFile.flatMap(secretHeaderVariables);
  const inHeaders = [...valuesOf(headerNames), ...headerSecrets(inFile, PRESETS, environment)];
  const store = storeSecrets(environment, file.store);
  const values = [
    ...valuesOf([...KEY_VARIABLES, TOKEN_VARIABLE, ...keyNames]),
    ...storedKeys.values(),
    ...inHeaders,
    ...store.values,
  ].filter(({ length }) => length >= SHORTEST_KEY);
  const keys = {
    variables: [...PRIVATE_VARIABLES, ...keyNames, ...headerNames, ...store.variables],
    values,
  };
  const childEnvironment = withoutKeys(environment, {
    ...keys,
    variables: [...keys.variables, 'BERTH_FALLBACK'],
  });
  const others = [
    ...inHeaders,
    ...store.values,
    ...secretValues(childEnvironment),
    ...(file.mcpServers ?? []).flatMap(serverSecrets),
  ];

  return { secrets: [...new Set([...values, ...others])], childEnvironment, keys };
}
