// The token of `berth serve`, which is also what `--connect` presents.
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { Failure } from '../../../domain/base/failure.js';
import { waitForLock } from '../../../domain/runtime/ownership.js';
import { TOKEN_VARIABLE } from '../../../domain/setup/presets.js';
import type { Environment } from '../../../ports/configuration.js';
import { KernelLock, withLock } from '../store/kernel-lock.js';
import { writePrivateFile } from '../store/private-files.js';
import { SystemClock } from '../system-clock.js';
import { homeOf, variable } from './home.js';
import { readSettingsText } from './settings-text.js';
import { SHORTEST_KEY } from './secrets.js';

const RANDOM_BYTES = 32;
const NOTE_WAIT_MS = 2000;

interface Address {
  readonly host: string;
  readonly port: number;
}

interface ServerToken {
  readonly value: string;
  /** The variable or the file that holds it. */
  readonly source: string;
}

function tokenFileOf(home: string): string {
  return join(home, 'server-token');
}

export async function storedToken(home: string): Promise<string | undefined> {
  return (await readSettingsText(tokenFileOf(home)))?.trim() || undefined;
}

function checked(value: string, source: string): ServerToken {
  if (/^[!-~]+$/.test(value)) return { value, source };

  throw new Failure(
    'configuration',
    `The token in ${source} has a space or a character outside ASCII, so it cannot be sent.`,
  );
}

export function givenToken(environment: Environment): ServerToken | undefined {
  const given = variable(environment, TOKEN_VARIABLE);

  return given === undefined ? undefined : checked(given, TOKEN_VARIABLE);
}

async function tokenInFile(home: string): Promise<ServerToken | undefined> {
  const stored = await storedToken(home);

  return stored === undefined ? undefined : checked(stored, tokenFileOf(home));
}

/** Of servers that start together, one makes it and the others read it. */
function makeToken(environment: Environment): Promise<ServerToken> {
  const source = tokenFileOf(homeOf(environment));

  return withLock(source, async () => {
    const known = await tokenInFile(homeOf(environment));
    if (known) return known;

    const { randomBytes } = await import('node:crypto');
    const value = randomBytes(RANDOM_BYTES).toString('base64url');

    await writePrivateFile(source, `${value}\n`, true);

    return { value, source };
  });
}

export async function tokenToServe(environment: Environment): Promise<ServerToken> {
  const token = givenToken(environment) ?? (await makeToken(environment));
  if (token.value.length >= SHORTEST_KEY) return token;

  throw new Failure(
    'configuration',
    `The token in ${token.source} could be guessed. Use ${SHORTEST_KEY} or more random characters, or remove it to have one made.`,
  );
}

function noteOf(environment: Environment, { host, port }: Address): string {
  return join(homeOf(environment), 'locks', `server.${host.replace(/[:%]/g, '_')}.${port}.lock`);
}

/** Says that this home's server listens there, until the result is called or the process ends. */
export async function noteServer(
  environment: Environment,
  address: Address,
): Promise<() => Promise<void>> {
  const path = noteOf(environment, address);
  const acquire = (): Promise<KernelLock | undefined> => KernelLock.tryAcquire(path);
  const lock = await waitForLock(
    acquire,
    new SystemClock(),
    NOTE_WAIT_MS,
    new AbortController().signal,
  );

  return async () => {
    await lock?.release();
    if (lock) await rm(path, { force: true }).catch(() => undefined);
  };
}

/** Those who look take turns, or one would take another's brief hold for a server's. */
async function isHeld(home: string, path: string): Promise<boolean> {
  if ((await KernelLock.holderOf(path)) === undefined) return false;

  return withLock(tokenFileOf(home), async () => {
    const lock = await KernelLock.tryAcquire(path);

    await lock?.release();

    return lock === undefined;
  });
}

/** Only for a server of this home: any port may be a tunnel's, or another user's. */
export async function storedTokenFor(
  environment: Environment,
  addresses: readonly Address[],
): Promise<ServerToken | undefined> {
  const home = homeOf(environment);

  for (const path of addresses.map((address) => noteOf(environment, address))) {
    if (await isHeld(home, path)) return tokenInFile(home);
  }

  return undefined;
}
