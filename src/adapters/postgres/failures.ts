import { DatabaseError } from 'pg';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { objectOf, stringOf } from '../../domain/base/text/json.js';

/** Lost links, deadlocks, a lack of connections, and a server that stops or starts. */
const PASSING_STATES = /^(?:08|40|53300|57P0[1235]|57014)/;

const CHECK_LOGIN = 'Check the user and password in the address';
const CHECK_PLACE = 'Check the host and port in the address, and that PostgreSQL is running';
const CHECK_POOLER = 'Connect directly, or through a pooler in session mode';

/** By SQLSTATE, or by Node's code. */
const REMEDIES: Readonly<Record<string, string>> = {
  '26000': CHECK_POOLER,
  '42P05': CHECK_POOLER,
  '28000': CHECK_LOGIN,
  '28P01': CHECK_LOGIN,
  '3D000': 'Create it with createdb, or name another in the address',
  '3F000': 'Create the schema that search_path names, and let this user create tables in it',
  '42501':
    'Make this user the owner of the database, or grant it CREATE on the schema and all rights on the berth_ tables',
  '25006': 'Name a server that takes writes',
  '53100': "Free some space on the database's disk",
  '53300': 'Raise max_connections, or lower pool_size in the address',
  ECONNREFUSED: CHECK_PLACE,
  EAI_AGAIN: CHECK_PLACE,
  ENOTFOUND: CHECK_PLACE,
  timeout: CHECK_PLACE,
};

/** For the causes that have no code, or many. The first that matches holds. */
const REMEDIES_BY_WORDS: readonly (readonly [RegExp, string])[] = [
  [/^SASL/, CHECK_LOGIN],
  [/does not support SSL/, 'Turn on ssl in the server, or put sslmode=disable in the address'],
  [/altnames/, 'Name the host in the address as its certificate does'],
  [
    /self.signed certificate|unable to (?:verify|get).* certificate/,
    "Name the file of the certificate's authority as sslrootcert in the address",
  ],
];

export function sharedConnections(name: string): Failure {
  return new Failure(
    'configuration',
    `PostgreSQL at ${name} is behind a pooler that shares connections between transactions, where Berth could not tell who owns a session. ${CHECK_POOLER}.`,
  );
}

export function noAnswer(): Failure {
  return new Failure('timeout', 'it did not answer in time');
}

/** Whether trying again may help. If not, the statement is known to have changed nothing. */
export function mayPass(error: unknown): boolean {
  if (error instanceof DatabaseError) return PASSING_STATES.test(error.code ?? '');

  return !(error instanceof Failure) || error.code === 'timeout';
}

/** Whether the server itself says that it is busy or starting. A pooler says 08P01 of any refusal. */
export function isTurnedAway(error: unknown): boolean {
  return error instanceof DatabaseError && error.code !== '08P01';
}

/** `action` completes "Could not …". The driver's error stays behind: it can hold the password. */
export function databaseFailure(action: string, name: string, error: unknown): Failure {
  if (error instanceof Failure && error.code !== 'timeout') return error;

  const code = stringOf(objectOf(error).code);
  const cause = messageOf(error) || code;
  const remedy = REMEDIES[code] ?? REMEDIES_BY_WORDS.find(([words]) => words.test(cause))?.[1];

  return new Failure(
    'storage',
    `Could not ${action} in PostgreSQL at ${name}: ${cause.replace(/\.$/, '')}.${remedy ? ` ${remedy}.` : ''}`,
    { retryable: mayPass(error) },
  );
}
