import { messageOf } from '../../../domain/base/failure.js';
import type { Origin } from '../../../domain/permissions/claude-rules.js';
import { placesOf } from '../../../domain/setup/places.js';
import { isInside } from '../../../domain/workspace/paths.js';
import type { Configuration } from '../../../ports/configuration.js';
import type { ClaudeSettings } from './parse-claude-settings.js';
import { readSettingsText } from './settings-text.js';

async function readOne(path: string, origin: Origin): Promise<ClaudeSettings[]> {
  try {
    const text = await readSettingsText(path);
    if (text === undefined) return [];

    return [(await import('./parse-claude-settings.js')).parseClaudeSettings(path, text, origin)];
  } catch (error) {
    const warnings = [`The rules of ${path} do not hold. ${messageOf(error)}`];

    return [
      { value: { ask: [], deny: [] }, warnings, account: { path, unused: messageOf(error) } },
    ];
  }
}

/** Adds the rules of Claude Code's settings. `folders` go from the session's up to the top. */
export async function withClaudeSettings(
  configuration: Configuration,
  folders: readonly string[],
): Promise<Configuration> {
  const { userHome, claudeHome, permissions, warnings } = configuration;
  const places = placesOf(['rules'], { ...configuration, folders: folders.toReversed() });

  const readings = places.map(({ path, repository }) => {
    const levelsUp = folders.findIndex((folder) => isInside(folder, path));

    return readOne(path, {
      userHome,
      claudeHome,
      levelsUp: repository === undefined ? undefined : levelsUp,
    });
  });

  const files = (await Promise.all(readings)).flat();
  if (files.length === 0) return configuration;

  return {
    ...configuration,
    permissions: {
      ...permissions,
      ask: [...(permissions.ask ?? []), ...files.flatMap(({ value }) => value.ask)],
      deny: [...permissions.deny, ...files.flatMap(({ value }) => value.deny)],
    },
    warnings: [...warnings, ...files.flatMap((file) => file.warnings)],
    settingsFiles: files.map(({ account }) => account),
  };
}
