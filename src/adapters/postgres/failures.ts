import { DatabaseError } from 'pg';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { objectOf, stringOf } from '../../domain/base/text/json.js';

/** Lost links, deadlocks, a lack of connections, and a server that stops or starts. */
const PASSING_STATES = /^(?:08|40|53300|57P0[1235]|57014)/;

const CHECK_LOGIN = 'Check the user and password in the address';
const CHECK_PLACE = 'Check the host and port in the address, and that PostgreSQL is running';

/** By SQLSTATE, or by Node's code. */
const REMEDIES: Readonly<Record<string, string>> = {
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

export function noAnswer(): Failure {
  return new Failure('timeout', 'it did not answer in time');
}

/** Whether trying again may help. If not, the statement is known to have changed nothing. */
export function mayPass(error: unknown): boolean {
  if (error instanceof DatabaseError) return PASSING_STATES.test(error.code ?? '');

  return !(error instanceof Failure) || error.code === 'timeout';
}

/** `action` completes "Could not …". The driver's error stays behind: it can hold the password. */
export function databaseFailure(action: string, name: string, error: unknown): Failure {
  if (error instanceof Failure && error.code !== 'timeout') return error;

  const code = stringOf(objectOf(error).code);
  const cause = messageOf(error) || code;
  const remedy = cause.startsWith('SASL') ? CHECK_LOGIN : REMEDIES[code];

  return new Failure(
    'storage',
    `Could not ${action} in PostgreSQL at ${name}: ${cause}.${remedy ? ` ${remedy}.` : ''}`,
    { retryable: mayPass(error) },
  );
}
