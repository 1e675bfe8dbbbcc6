import { isSecretName, secretValues } from '../../../domain/permissions/secrets.js';
import type { Preset } from '../../../domain/setup/presets.js';
import type { Environment, Provider } from '../../../ports/configuration.js';
import { variable } from './home.js';
import type { ProviderEntry } from './schema.js';

interface Header {
  readonly name: string;
  readonly value: string;
  /** Where it was written, in words for an error message. */
  readonly source: string;
  /** A variable that it needs, and that is not set. */
  readonly unset?: string;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** `${NAME}`, `${NAME:-default}`, and other agents' `${env:NAME}` and `{env:NAME}`. */
const REFERENCE = /(?:\$?\{env:|\$\{)([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;
const SCHEME = /^(?:bearer|basic|token)\s+/i;
const KEY_HEADER = /^(?:authorization|(?:x-(?:goog-)?)?api-key)$/i;

/** A variable that says who is asking. Commands need these, and paths hold their values. */
const IDENTITY = /(?:^|_)(?:user|[a-z]*name|home|id|org|project|region|team)$/i;

function variablesIn(text: string): string[] {
  return [...text.matchAll(REFERENCE)].flatMap((match) => match[1] ?? []);
}

function fromFile(id: string, { headers = {} }: ProviderEntry, environment: Environment): Header[] {
  return Object.entries(headers).map(([name, text]) => {
    let unset: string | undefined;

    const value = text.replace(REFERENCE, (_, used: string, fallback?: string) => {
      const found = variable(environment, used) ?? fallback;
      if (found === undefined) unset ??= used;

      return found ?? '';
    });

    return { name, value, source: `providers.${id}.headers`, unset };
  });
}

/** One `Name: value` a line. The vendors' SDKs pass over a line without a colon too. */
function fromLines(source: string | undefined, environment: Environment): Header[] {
  if (source === undefined) return [];

  return (variable(environment, source) ?? '').split('\n').flatMap((line) => {
    const colon = line.indexOf(':');
    if (colon < 0) return [];

    return { name: line.slice(0, colon).trim(), value: line.slice(colon + 1).trim(), source };
  });
}

function fromVariables(preset: Preset, entry: ProviderEntry, environment: Environment): Header[] {
  const namesItsKey = entry.apiKeyEnv !== undefined || entry.apiKeyCommand !== undefined;

  const single = (name: string, source: string | undefined, prefix = ''): Header[] => {
    const value = variable(environment, source);

    return source && value ? [{ name, value: prefix + value, source }] : [];
  };

  return [
    ...(namesItsKey ? [] : single('authorization', preset.tokenVariable, 'Bearer ')),
    ...Object.entries(preset.headerVariables ?? {}).flatMap(([name, from]) => single(name, from)),
    ...fromLines(preset.headerLinesVariable, environment),
  ];
}

/** Quotes no value, nor a bad name, which may be a whole header. */
function problemOf({ name, value, source, unset }: Header): string | undefined {
  if (!HEADER_NAME.test(name)) {
    return `A header in ${source} has a name that HTTP does not allow. Write it with letters, digits and "-", without a colon or space.`;
  }

  if (unset !== undefined) {
    return `The header ${name} in ${source} needs the variable ${unset}, which is not set. Set it where Berth is started.`;
  }

  return /[^\t -~]/.test(value)
    ? `The header ${name} from ${source} holds a line break or a character outside ASCII. Put its value on one line of plain text.`
    : undefined;
}

/** The user's headers for a provider. `preset` is given if its variables are for this address. */
export function providerHeaders(
  id: string,
  entry: ProviderEntry,
  preset: Preset | undefined,
  environment: Environment,
): Pick<Provider, 'headers' | 'headerProblem' | 'headerKeySource'> {
  const written = [
    ...(preset ? fromVariables(preset, entry, environment) : []),
    ...fromFile(id, entry, environment),
  ];
  if (written.length === 0) return {};

  const byName = new Map<string, Header>();

  for (const header of written) {
    const name = header.name.toLowerCase();
    const earlier = name === 'anthropic-beta' ? byName.get(name) : undefined;

    byName.set(name, earlier ? { ...header, value: `${earlier.value},${header.value}` } : header);
  }

  const holdsKey = ({ name }: Header): boolean =>
    KEY_HEADER.test(name) || name.toLowerCase() === entry.keyHeader?.toLowerCase();

  return {
    headers: Object.fromEntries([...byName].map(([name, { value }]) => [name, value])),
    headerProblem: written.map(problemOf).find(Boolean),
    headerKeySource: [...byName.values()].find(holdsKey)?.source,
  };
}

/** The variables of the file's headers that count as keys: all but those that plainly are none. */
export function secretHeaderVariables({ headers = {} }: ProviderEntry): string[] {
  return Object.entries(headers).flatMap(([name, text]) =>
    variablesIn(text).filter(
      (used) => isSecretName(name) || isSecretName(used) || !IDENTITY.test(used),
    ),
  );
}

/** The secrets that are written out in the file or in a preset's variable, in use or not. */
export function headerSecrets(
  entries: readonly ProviderEntry[],
  presets: readonly Preset[],
  environment: Environment,
): string[] {
  const headers = [
    ...entries.flatMap((entry) =>
      fromFile('', entry, environment).map(({ name, value }) => ({
        name: name.toLowerCase() === entry.keyHeader?.toLowerCase() ? 'authorization' : name,
        value,
      })),
    ),
    ...presets.flatMap((preset) => fromLines(preset.headerLinesVariable, environment)),
  ];

  return headers
    .flatMap(({ name, value }) => secretValues({ [name]: value }))
    .map((value) => value.replace(SCHEME, ''));
}
