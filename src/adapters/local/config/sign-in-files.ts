// One private file for each MCP server that the user has signed in to.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { parseJson } from '../../../domain/base/text/json.js';
import { lookAt } from '../files/disk-errors.js';
import { withLock } from '../store/kernel-lock.js';
import { inStorage, namesIn, writePrivateFile } from '../store/private-files.js';
import { storedToken } from './server-token.js';
import { readSettingsText } from './settings-text.js';

const FOLDER = 'mcp-sign-ins';

/** Found by pattern, so that what is left of a damaged file is masked too. */
const SECRET_FIELD = /"(?:accessToken|refreshToken|clientSecret)":\s*("(?:[^"\\]|\\.)*")/g;

function secretsIn(text: string): string[] {
  return [...text.matchAll(SECRET_FIELD)]
    .map(([, quoted = '']) => parseJson(quoted))
    .filter((value) => typeof value === 'string');
}

/**
 * The tokens of every server, Berth's own included. A file that cannot be read is named when its
 * server is used.
 */
export async function signInSecrets(home: string): Promise<string[]> {
  const folder = join(home, FOLDER);
  const [names, own] = await Promise.all([
    namesIn(folder).catch(() => []),
    storedToken(home).catch(() => undefined),
  ]);

  const texts = await Promise.all(
    names
      .filter((name) => name.endsWith('.json'))
      .map((name) => readSettingsText(join(folder, name)).catch(() => undefined)),
  );

  return [...texts.flatMap((text) => secretsIn(text ?? '')), ...(own ? [own] : [])];
}

export class SignInFile {
  readonly path: string;

  /** `onSecrets` hears of every token that is read or written, before it is used. */
  constructor(
    home: string,
    name: string,
    private readonly onSecrets: (secrets: readonly string[]) => void,
  ) {
    this.path = join(home, FOLDER, `${name}.json`);
  }

  async read(): Promise<string | undefined> {
    const text = await readSettingsText(this.path);
    this.onSecrets(secretsIn(text ?? ''));

    return text;
  }

  write(text: string): Promise<void> {
    this.onSecrets(secretsIn(text));

    return inStorage(`change ${this.path}`, () => writePrivateFile(this.path, text, true));
  }

  async remove(): Promise<boolean> {
    if (!(await lookAt(this.path))) return false;

    await this.hold(() => rm(this.path, { force: true, recursive: true }));

    return true;
  }

  hold<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.path, work);
  }
}
