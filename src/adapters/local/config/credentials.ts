import { existsSync, rmSync } from 'node:fs';
import { Failure } from '../../../domain/base/failure.js';
import { isObject, parseJson } from '../../../domain/base/text/json.js';
import { writePrivateFile } from '../store/private-files.js';
import { storageFailure } from '../store/storage-failure.js';
import { withLock } from '../store/with-lock.js';
import { credentialsFileOf } from './home.js';
import { readSettingsText } from './settings-text.js';

function isKeyEntry(entry: [string, unknown]): entry is [string, string] {
  return typeof entry[1] === 'string' && entry[1].trim() !== '';
}

/** The parser's own message is never shown, since it quotes the text. */
function parseKeys(text: string): Map<string, string> | undefined {
  const value = parseJson(text);
  if (!isObject(value)) return undefined;

  const entries = Object.entries<unknown>(value);
  if (!entries.every(isKeyEntry)) return undefined;

  // A key is sent without the blanks around it, and must be blanked out in that form.
  return new Map(entries.map(([id, key]) => [id, key.trim()]));
}

/** The stored keys, by provider. */
export function readKeys(home: string): Map<string, string> {
  const path = credentialsFileOf(home);
  const text = readSettingsText(path)?.trim() ?? '';
  const keys = text === '' ? new Map<string, string>() : parseKeys(text);
  if (keys) return keys;

  throw new Failure(
    'configuration',
    `${path} is damaged: it must map each provider to its key in plain JSON, without comments or a trailing comma. Mend it, or run \`berth logout\` and then \`berth login\`.`,
  );
}

export function writeKeys(home: string, keys: ReadonlyMap<string, string>): void {
  const path = credentialsFileOf(home);

  try {
    if (keys.size === 0) rmSync(path, { force: true });
    else writePrivateFile(path, `${JSON.stringify(Object.fromEntries(keys), null, 2)}\n`, true);
  } catch (error) {
    throw storageFailure(`change ${path}`, error);
  }
}

/** Removes one provider's key, or else the whole file, even a damaged one. Returns whose went. */
export async function removeKeys(home: string, providerId?: string): Promise<readonly string[]> {
  const path = credentialsFileOf(home);

  return existsSync(path) ? withLock(path, () => remove(home, providerId)) : [];
}

function remove(home: string, providerId: string | undefined): readonly string[] {
  if (providerId === undefined) {
    const keys = parseKeys(readSettingsText(credentialsFileOf(home)) ?? '');
    writeKeys(home, new Map());

    return [...(keys?.keys() ?? [])];
  }

  const keys = readKeys(home);
  if (!keys.delete(providerId)) return [];

  writeKeys(home, keys);

  return [providerId];
}
