import { rm } from 'node:fs/promises';
import { Failure } from '../../../domain/base/failure.js';
import { isObject, parseJson } from '../../../domain/base/text/json.js';
import { lookAt } from '../files/disk-errors.js';
import { withLock } from '../store/kernel-lock.js';
import { inStorage, writePrivateFile } from '../store/private-files.js';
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
export async function readKeys(home: string): Promise<Map<string, string>> {
  const path = credentialsFileOf(home);
  const text = (await readSettingsText(path))?.trim() ?? '';
  const keys = text === '' ? new Map<string, string>() : parseKeys(text);
  if (keys) return keys;

  throw new Failure(
    'configuration',
    `${path} is damaged: it must map each provider to its key in plain JSON, without comments or a trailing comma. Mend it, or run \`berth logout\` and then \`berth login\`.`,
  );
}

export async function writeKeys(home: string, keys: ReadonlyMap<string, string>): Promise<void> {
  const path = credentialsFileOf(home);
  const text = `${JSON.stringify(Object.fromEntries(keys), null, 2)}\n`;

  await inStorage(`change ${path}`, () =>
    keys.size === 0 ? rm(path, { force: true }) : writePrivateFile(path, text, true),
  );
}

/** Removes one provider's key, or else the whole file, even a damaged one. Returns whose went. */
export async function removeKeys(home: string, providerId?: string): Promise<readonly string[]> {
  const path = credentialsFileOf(home);

  return (await lookAt(path)) ? withLock(path, () => remove(home, providerId)) : [];
}

async function remove(home: string, providerId: string | undefined): Promise<readonly string[]> {
  if (providerId === undefined) {
    const keys = parseKeys((await readSettingsText(credentialsFileOf(home))) ?? '');
    await writeKeys(home, new Map());

    return [...(keys?.keys() ?? [])];
  }

  const keys = await readKeys(home);
  if (!keys.delete(providerId)) return [];

  await writeKeys(home, keys);

  return [providerId];
}
