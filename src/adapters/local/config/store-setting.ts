// The setting that puts sessions in a database. No repository's file can make it.
import { unescape } from 'node:querystring';
import type { Environment } from '../../../ports/configuration.js';
import { configFileOf, homeOf, variable } from './home.js';
import { readSettingsText } from './settings-text.js';

/** Before the host, or as a parameter. The driver takes the last "@". */
const PASSWORDS = [/^\w+:\/\/[^:/]*:([^?]+)@/g, /password=([^&\s]+)/g];

/**
 * The address of the database. Undefined if sessions are files. A mistake in the configuration
 * matters only if it may be about this, so `berth sessions` survives most.
 */
export async function storeAddress(environment: Environment): Promise<string | undefined> {
  const given = variable(environment, 'BERTH_STORE');
  if (given !== undefined) return given;

  const file = configFileOf(homeOf(environment));
  const text = await readSettingsText(file).catch(() => undefined);
  if (text === undefined || !/\bstore\b/.test(text)) return undefined;

  return (await import('./parse-files.js')).parseStoreAddress(file, text);
}

function passwordsIn(address: string): string[] {
  return PASSWORDS.flatMap((pattern) => [...address.matchAll(pattern)])
    .map(([, password = '']) => password)
    .flatMap((password) => [password, unescape(password)]);
}

/** What opens the database. `PGPASSWORD` stays the user's own unless the address relies on it. */
export function storeSecrets(
  environment: Environment,
  inFile = '',
): { readonly variables: readonly string[]; readonly values: readonly string[] } {
  const addresses = [variable(environment, 'BERTH_STORE') ?? '', inFile.trim()].filter(Boolean);
  const guarded = addresses.filter((address) => passwordsIn(address).length > 0);
  const variables = guarded.length < addresses.length ? ['PGPASSWORD'] : [];

  // A password too short to be masked by itself is masked with its address.
  const values = [
    ...guarded.flatMap((address) => [address, ...passwordsIn(address)]),
    ...variables.flatMap((name) => variable(environment, name) ?? []),
  ];

  return { variables, values };
}
