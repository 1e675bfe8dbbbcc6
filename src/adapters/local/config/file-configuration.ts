import type {
  Configuration,
  ConfigurationPort,
  Environment,
} from '../../../ports/configuration.js';
import { assemble } from './assemble.js';
import { readKeys } from './credentials.js';
import { configFileOf, homeOf } from './home.js';
import type { ParsedFile } from './parse-files.js';
import { readProjectFiles } from './project-files.js';
import type { UserFile } from './schema.js';
import { readSettingsText } from './settings-text.js';

async function readUserFile(home: string): Promise<ParsedFile<UserFile> | undefined> {
  const file = configFileOf(home);
  const text = readSettingsText(file);
  if (text === undefined) return undefined;

  return (await import('./parse-files.js')).parseUserFile(file, text);
}

/** The configuration as docs/configuration.md describes it. */
export class FileConfiguration implements ConfigurationPort {
  async load(environment: Environment, cwd?: string): Promise<Configuration> {
    const home = homeOf(environment);
    const user = await readUserFile(home);
    const project = cwd === undefined ? [] : await readProjectFiles(cwd, user?.document.file);

    return assemble({ environment, storedKeys: readKeys(home), user, project });
  }
}
