import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import { Failure } from '../../../domain/failure.js';
import { DEFAULT_LIMITS } from '../../../domain/limits/index.js';
import { modelProblem } from '../../../domain/setup/model-name.js';
import type {
  Configuration,
  ConfigurationPort,
  Environment,
  McpServer,
} from '../../../ports/configuration.js';
import { readKeys } from './credentials.js';
import { configFileOf, homeOf, userHomeOf, variable } from './home.js';
import type { ParsedFile } from './parse-files.js';
import { defaultModelOf, resolveProviders } from './providers.js';
import { readSavedText } from './saved-text.js';
import type { McpEntry, UserFile } from './schema.js';
import { separateSecrets } from './secrets.js';

async function readUserFile(home: string): Promise<ParsedFile<UserFile> | undefined> {
  const file = configFileOf(home);
  const text = readSavedText(file);
  if (text === undefined) return undefined;

  return (await import('./parse-files.js')).parseUserFile(file, text);
}

async function readProjectFile(
  project: string,
  userFile: string | undefined,
): Promise<ParsedFile<readonly string[]> | undefined> {
  const file = configFileOf(join(project, '.berth'));
  const text = readSavedText(file);
  if (text === undefined) return undefined;

  // In the user's home folder, the project's file is the user's own.
  if (userFile !== undefined && realpathSync(file) === realpathSync(userFile)) return undefined;

  return (await import('./parse-files.js')).parseProjectFile(file, text);
}

function mcpServerOf(name: string, entry: McpEntry): McpServer {
  const { type, command = '', args = [], env = {}, url, headers = {} } = entry;

  return url === undefined
    ? { name, transport: 'stdio', command, args, env }
    : { name, transport: type === 'sse' ? 'sse' : 'http', url, headers };
}

/** Variables, then config.json, then the presets. docs/configuration.md has the whole of it. */
export class FileConfiguration implements ConfigurationPort {
  async load(environment: Environment, project?: string): Promise<Configuration> {
    const home = homeOf(environment);
    const user = await readUserFile(home);
    const local =
      project === undefined ? undefined : await readProjectFile(project, user?.document.file);
    const file = user?.value ?? {};

    const override = variable(environment, 'BERTH_MODEL');
    const model = override ?? file.model;
    const entries = new Map(Object.entries(file.providers ?? {}));
    const sources = { home, environment, entries, model, storedKeys: readKeys(home) };
    const providers = resolveProviders(sources);

    const problem = model === undefined ? undefined : modelProblem(model, providers);

    if (problem !== undefined) {
      throw user && override === undefined
        ? user.document.mistake(['model'], problem)
        : new Failure('configuration', `BERTH_MODEL (or --model) ${problem}.`);
    }

    return {
      home,
      userHome: userHomeOf(environment),
      model: model ?? defaultModelOf(providers),
      providers,
      permissions: {
        allow: file.permissions?.allow ?? [],
        deny: [...(file.permissions?.deny ?? []), ...(local?.value ?? [])],
      },
      mcpServers: Object.entries(file.mcpServers ?? {})
        .filter(([, entry]) => entry.disabled !== true)
        .map(([name, entry]) => mcpServerOf(name, entry)),
      limits: { ...DEFAULT_LIMITS, ...file.limits },
      ...separateSecrets(sources),
      warnings: [...(user?.warnings ?? []), ...(local?.warnings ?? [])],
    };
  }
}
