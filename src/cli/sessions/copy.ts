import { badUsage, EXIT } from '../../client/options.js';
import { configured } from '../../composition/configured.js';
import { localAdapters } from '../../composition/local-adapters.js';
import { storedSessions } from '../../composition/stored-sessions.js';
import { isFailure, messageOf } from '../../domain/base/failure.js';
import { type CopyOutcome, copySession } from '../../domain/runtime/copy-session.js';
import { usedSessions } from '../../domain/runtime/used-sessions.js';
import { print, printJson, printToStderr } from '../output.js';
import { field } from './text.js';

export interface CopyOptions {
  readonly to: string;
  readonly all?: boolean;
  readonly json?: boolean;
}

const COPY_REPORTS: Readonly<Record<CopyOutcome, string>> = {
  copied: 'Copied',
  updated: 'Brought up to date',
  unchanged: 'Already there',
  newer: 'Left alone, since it is newer there',
};

/** Goes on through failures, and then exits 1. */
export async function copy(sessionIds: readonly string[], options: CopyOptions): Promise<void> {
  const { to, all = false, json } = options;

  // What was given is not quoted, since it may be an address with its password.
  if (to !== 'postgres' && to !== 'files') {
    throw badUsage('--to takes "postgres" or "files". The address goes in BERTH_STORE.');
  }

  if (all === sessionIds.length > 0) {
    throw badUsage('Give either the ids of the sessions to copy, or --all.');
  }

  const { limits } = await configured(localAdapters(process.env), process.env);
  const route = await storedSessions(process.env).routeTo(to);
  const done: Record<CopyOutcome, string[]> = { copied: [], updated: [], unchanged: [], newer: [] };

  const ids = all
    ? (await usedSessions(route.source, {}, Infinity)).sessions.map(({ sessionId }) => sessionId)
    : sessionIds;

  for (const sessionId of new Set(ids)) {
    try {
      const copying = copySession(route, sessionId, limits.lockWaitSeconds * 1000);
      const { outcome, damagedRecords } = await copying;
      const damage = `Damaged records left out of ${sessionId}: ${damagedRecords}.`;

      done[outcome].push(sessionId);
      if (damagedRecords > 0) printToStderr(damage);
      if (!json) print(`${COPY_REPORTS[outcome]}: ${sessionId}`);
    } catch (error) {
      const problem = isFailure(error, 'unknown_session')
        ? `It is not in ${to === 'files' ? 'the database' : 'the files'}.`
        : messageOf(error);

      printToStderr(`berth: Did not copy "${field(sessionId)}". ${problem}`);
      process.exitCode = EXIT.failure;
    }
  }

  if (json) await printJson(done);
}
