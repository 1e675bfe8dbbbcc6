import { Redactor } from '../../../domain/base/text/redactor.js';
import { secretValues, serverSecrets } from '../../../domain/permissions/secrets.js';
import { PRESETS } from '../../../domain/setup/presets.js';
import type { Configuration, Environment, McpServer } from '../../../ports/configuration.js';
import { variable } from './home.js';
import type { ProviderSources } from './providers.js';

/** A shorter key is one of the words that local servers are given, such as `lm-studio`. */
const SHORTEST_KEY = 12;

/** Windows ignores the case of a variable's name. */
function fold(name: string): string {
  return process.platform === 'win32' ? name.toUpperCase() : name;
}

function withoutKeys(
  environment: Environment,
  names: readonly string[],
  secrets: readonly string[],
): Environment {
  const hidden = new Set(names.map(fold));
  const redactor = new Redactor(secrets);

  // A key that was copied into another variable is still a key.
  return Object.fromEntries(
    Object.entries(environment).filter(
      ([name, value]) =>
        value !== undefined && !hidden.has(fold(name)) && redactor.text(value) === value,
    ),
  );
}

/** Every secret, in use or not, and the environment that is left without the providers' keys. */
export function separateSecrets(
  { environment, entries, storedKeys }: ProviderSources,
  servers: readonly McpServer[],
): Pick<Configuration, 'secrets' | 'childEnvironment'> {
  const names = [
    ...PRESETS.map((preset) => preset.keyVariable),
    ...[...entries.values()].flatMap((entry) => entry.apiKeyEnv ?? []),
  ];
  const fromEnvironment = names.flatMap((name) => variable(environment, name) ?? []);
  const keys = [...fromEnvironment, ...storedKeys.values()].filter(
    ({ length }) => length >= SHORTEST_KEY,
  );
  const childEnvironment = withoutKeys(environment, names, keys);
  const others = [...secretValues(childEnvironment), ...servers.flatMap(serverSecrets)];

  return { secrets: [...new Set([...keys, ...others])], childEnvironment };
}
