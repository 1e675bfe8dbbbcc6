import { Failure } from '../../domain/base/failure.js';

const FORM = 'postgres://USER:PASSWORD@HOST:5432/DATABASE';

/** Berth's own parameters. The driver ignores them. */
const SETTINGS = {
  lease_seconds: { usual: 15, least: 1, most: 3600 },
  pool_size: { usual: 8, least: 1, most: 1000 },
};

/** The parameters whose values are names, paths or secrets, and so may have an "@". */
const MAY_HOLD_AT = /^(?:user|password|host|options|ssl\w+|\w*application_name)$/;

export interface Address {
  /** With its password, for the driver alone. */
  readonly text: string;
  /** Host, port and database, which may be shown. */
  readonly name: string;
  /** The same for all addresses that lead to one set of tables. It too may be shown. */
  readonly identity: string;
  /** How long an owner may be silent, and so how long an outage is sat out. */
  readonly leaseMs: number;
  readonly poolSize: number;
}

/** It quotes nothing: in a malformed address, any part may be the password. */
function malformed(problem: string): Failure {
  return new Failure('configuration', `The address of the session store ${problem}.`);
}

function setting({ searchParams }: URL, name: keyof typeof SETTINGS): number {
  const { usual, least, most } = SETTINGS[name];
  const value = Number(searchParams.get(name) ?? usual);
  if (Number.isInteger(value) && least <= value && value <= most) return value;

  throw malformed(`must have a whole number from ${least} to ${most} as ${name}`);
}

/** At a stray "%" or a space, the driver would escape the whole address a second time. */
function escaped(text: string): string {
  const result = text.replace(/%(?![\da-f]{2})| /gi, encodeURIComponent);

  try {
    decodeURIComponent(result);
  } catch {
    throw malformed('has an escape that is not UTF-8. In a password, write % as %25');
  }

  return result;
}

/** The driver checks the certificate in these modes too, but prints a warning, and means to stop. */
function verifying(text: string): string {
  if (/[?&]uselibpqcompat=true\b/.test(text)) return text;

  return text.replace(/(?<=[?&]sslmode=)(?:prefer|require|verify-ca)(?![\w-])/g, 'verify-full');
}

/** An unescaped "/", "?" or "#" ends the password early, and its rest would be shown as a name. */
function isCut({ pathname, hash, searchParams }: URL): boolean {
  const others = [...searchParams].filter(([name]) => !MAY_HOLD_AT.test(name));

  return [pathname, hash, ...others].join().includes('@');
}

export function parseAddress(text: string): Address {
  if (!/^postgres(?:ql)?:\/\//i.test(text)) throw malformed(`must look like ${FORM}`);

  // A socket's address may have a user and no host, which no URL can.
  const spelling = [text, text.replace('@/', '@localhost/')].find((each) => URL.canParse(each));
  const url = spelling === undefined ? undefined : new URL(spelling);

  if (!url || isCut(url)) {
    throw malformed(`must look like ${FORM}. In a password, write / ? # as %2F %3F %23`);
  }

  const { searchParams: given } = url;
  const host = given.get('host') ?? (url.hostname || 'localhost');
  const name = `${host}:${given.get('port') ?? (url.port || 5432)}${url.pathname}`;
  const [user, options] = [given.get('user') ?? url.username, given.get('options')];

  return {
    text: verifying(escaped(text)),
    name,
    identity: `PostgreSQL at ${name}${user && ` as ${user}`}${options ? ` with ${options}` : ''}`,
    leaseMs: setting(url, 'lease_seconds') * 1000,
    poolSize: setting(url, 'pool_size'),
  };
}
