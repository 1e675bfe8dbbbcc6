import { realpath } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type {
  Configuration,
  ConfigurationPort,
  Environment,
} from '../../../ports/configuration.js';
import { lookAt } from '../files/disk-errors.js';
import { assemble } from './assemble.js';
import { withClaudeSettings } from './claude-settings.js';
import { readKeys } from './credentials.js';
import { claudeHomeOf, configFileOf, homeOf } from './home.js';
import type { ParsedFile, UserSettings } from './parse-files.js';
import type { FoundOffer } from './project-offers.js';
import type { ProjectRules } from './schema.js';
import { readSettingsText } from './settings-text.js';
import { signInSecrets } from './sign-in-files.js';

/** `cwd` and the folders above it up to the repository's root; outside a repository, only `cwd`. */
async function foldersUpFrom(cwd: string): Promise<string[]> {
  const folders: string[] = [];

  for (let folder = cwd; folder !== folders.at(-1); folder = dirname(folder)) {
    folders.push(folder);
    if (await lookAt(join(folder, '.git'))) return folders;
  }

  return [cwd];
}

/** The rules of each project file in `folders`, as they read from the first. */
async function readProjectFiles(
  folders: readonly string[],
  userFile: string | undefined,
): Promise<ParsedFile<ProjectRules>[]> {
  const files: ParsedFile<ProjectRules>[] = [];

  for (const [levelsUp, folder] of folders.entries()) {
    const file = configFileOf(join(folder, '.berth'));
    const text = await readSettingsText(file);
    if (text === undefined) continue;

    // In the user's home folder, the project's file is the user's own.
    if (userFile !== undefined && (await realpath(file)) === (await realpath(userFile))) continue;

    files.push((await import('./parse-files.js')).parseProjectFile(file, text, levelsUp));
  }

  return files;
}

/** From the repository's top down. */
async function readOffers(
  folders: readonly string[],
  project: readonly ParsedFile<ProjectRules>[],
): Promise<FoundOffer[]> {
  const found: FoundOffer[] = [];

  for (const [levelsUp, folder] of [...folders.entries()].reverse()) {
    const own = configFileOf(join(folder, '.berth'));
    const settings = project.find(({ document }) => document.file === own)?.document;
    const servers = join(folder, '.mcp.json');
    const hasServers = await lookAt(servers);
    if (!settings && !hasServers) continue;

    const { hooksOffer, serversOffer } = await import('./project-offers.js');

    if (settings) found.push(...hooksOffer(settings, levelsUp));
    if (hasServers) found.push(await serversOffer(servers, folders.at(-1) ?? folder));
  }

  return found;
}

async function readUserFile(home: string): Promise<ParsedFile<UserSettings> | undefined> {
  const file = configFileOf(home);
  const text = await readSettingsText(file);
  if (text === undefined) return undefined;

  return (await import('./parse-files.js')).parseUserFile(file, text);
}

/** The configuration as docs/configuration.md describes it. */
export class FileConfiguration implements ConfigurationPort {
  constructor(private readonly usesClaudeHome = true) {}

  async load(environment: Environment, cwd?: string): Promise<Configuration> {
    const home = homeOf(environment);
    const user = await readUserFile(home);
    const folders = cwd === undefined ? [] : await foldersUpFrom(cwd);
    const project = await readProjectFiles(folders, user?.document.file);
    const [storedKeys, tokens] = await Promise.all([readKeys(home), signInSecrets(home)]);
    const claudeHome = this.usesClaudeHome ? claudeHomeOf(environment) : undefined;
    const own = assemble({ environment, storedKeys, user, project });

    const found = await readOffers(folders, project);
    const offers = found.map(({ offer }) => offer);
    const warnings = [...own.warnings, ...found.flatMap((each) => each.warnings)];
    const secrets = [...own.secrets, ...tokens];

    return withClaudeSettings({ ...own, claudeHome, offers, warnings, secrets }, folders);
  }
}
