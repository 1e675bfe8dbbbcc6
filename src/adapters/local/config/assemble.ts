import { Failure } from '../../../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../domain/base/limits.js';
import { Redactor } from '../../../domain/base/text/redactor.js';
import { secretValues, serverSecrets } from '../../../domain/permissions/secrets.js';
import { modelProblem } from '../../../domain/setup/model-name.js';
import { PRESETS } from '../../../domain/setup/presets.js';
import type { Configuration, Environment, McpServer } from '../../../ports/configuration.js';
import { expandTilde, homeOf, userHomeOf, variable } from './home.js';
import type { ParsedFile } from './parse-files.js';
import { defaultModelOf, type ProviderSources, resolveProviders } from './providers.js';
import type { McpEntry, UserFile } from './schema.js';

interface Sources {
  readonly environment: Environment;
  readonly storedKeys: ReadonlyMap<string, string>;
  readonly user?: ParsedFile<UserFile>;
  /** The project's deny rules. */
  readonly project?: readonly ParsedFile<readonly string[]>[];
}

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
function separateSecrets(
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

function mcpServerOf(name: string, entry: McpEntry, environment: Environment): McpServer {
  const { type, command = '', args = [], env = {}, url, headers = {} } = entry;

  return url === undefined
    ? { name, transport: 'stdio', command: expandTilde(command, environment), args, env }
    : { name, transport: type === 'sse' ? 'sse' : 'http', url, headers };
}

/** Variables beat the file, which beats the presets. */
export function assemble({ environment, storedKeys, user, project = [] }: Sources): Configuration {
  const home = homeOf(environment);
  const file = user?.value ?? {};

  const override = variable(environment, 'BERTH_MODEL');
  const model = override ?? file.model;
  const entries = new Map(Object.entries(file.providers ?? {}));
  const sources = { home, environment, entries, model, storedKeys };
  const providers = resolveProviders(sources);

  const problem = model === undefined ? undefined : modelProblem(model, providers);

  if (problem !== undefined) {
    throw user && override === undefined
      ? user.document.mistake(['model'], problem)
      : new Failure('configuration', `BERTH_MODEL (or --model) ${problem}.`);
  }

  const mcpServers = Object.entries(file.mcpServers ?? {})
    .filter(([, entry]) => entry.disabled !== true)
    .map(([name, entry]) => mcpServerOf(name, entry, environment));

  return {
    home,
    userHome: userHomeOf(environment),
    model: model ?? defaultModelOf(providers),
    providers,
    permissions: {
      allow: file.permissions?.allow ?? [],
      deny: [...(file.permissions?.deny ?? []), ...project.flatMap(({ value }) => value)],
    },
    mcpServers,
    limits: { ...DEFAULT_LIMITS, ...file.limits },
    ...separateSecrets(sources, mcpServers),
    warnings: [...(user?.warnings ?? []), ...project.flatMap(({ warnings }) => warnings)],
  };
}
