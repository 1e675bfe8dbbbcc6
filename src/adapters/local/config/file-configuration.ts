import { realpathSync } from 'node:fs';
import { join } from 'node:path';
import type {
  Configuration,
  ConfigurationPort,
  Environment,
} from '../../../ports/configuration.js';
import { assemble } from './assemble.js';
import { readKeys } from './credentials.js';
import { configFileOf, homeOf } from './home.js';
import type { ParsedFile } from './parse-files.js';
import type { UserFile } from './schema.js';
import { readSettingsText } from './settings-text.js';

async function readUserFile(home: string): Promise<ParsedFile<UserFile> | undefined> {
  const file = configFileOf(home);
  const text = readSettingsText(file);
  if (text === undefined) return undefined;

  return (await import('./parse-files.js')).parseUserFile(file, text);
}

async function readProjectFile(
  project: string,
  userFile: string | undefined,
): Promise<ParsedFile<readonly string[]> | undefined> {
  const file = configFileOf(join(project, '.berth'));
  const text = readSettingsText(file);
  if (text === undefined) return undefined;

  // In the user's home folder, the project's file is the user's own.
  if (userFile !== undefined && realpathSync(file) === realpathSync(userFile)) return undefined;

  return (await import('./parse-files.js')).parseProjectFile(file, text);
}

/** The configuration as docs/configuration.md describes it. */
export class FileConfiguration implements ConfigurationPort {
  async load(environment: Environment, cwd?: string): Promise<Configuration> {
    const home = homeOf(environment);
    const user = await readUserFile(home);
    const project = cwd === undefined ? undefined : await readProjectFile(cwd, user?.document.file);

    return assemble({ environment, storedKeys: readKeys(home), user, project });
  }
}
