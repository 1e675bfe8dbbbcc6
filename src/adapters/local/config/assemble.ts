import { Failure } from '../../../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../../domain/base/limits.js';
import { modelProblem } from '../../../domain/setup/model-name.js';
import type { Configuration, Environment, McpServer } from '../../../ports/configuration.js';
import { expandTilde, homeOf, userHomeOf, variable } from './home.js';
import type { ParsedFile } from './parse-files.js';
import { defaultModelOf, resolveProviders } from './providers.js';
import type { McpEntry, UserFile } from './schema.js';
import { separateSecrets } from './secrets.js';

interface Sources {
  readonly environment: Environment;
  readonly storedKeys: ReadonlyMap<string, string>;
  readonly user?: ParsedFile<UserFile>;
  /** The project's deny rules. */
  readonly project?: readonly ParsedFile<readonly string[]>[];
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
