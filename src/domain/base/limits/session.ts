import { KIB, MIB } from './units.js';

export const SESSION_LIMITS = {
  /** Sessions that one process holds open. */
  residentSessions: 32,
  /** How long to wait for another process to let go of a session. */
  lockWaitSeconds: 2,
  /** Sessions on one page of a listing. */
  sessionsPerPage: 50,
  /** Characters in a title taken from a prompt. One that the user chooses may have four times as many. */
  titleCharacters: 80,
  /** Events that wait for one subscriber before producers pause. */
  subscriptionEvents: 256,
  /** Size of the events that wait for one subscriber before producers pause. */
  subscriptionBytes: 128 * KIB,
  /** Entries that wait in one inbox. */
  inboxEntries: 256,
  /** Size of the entries that wait in one inbox. */
  inboxBytes: 32 * MIB,
  /** Model requests in one turn. */
  turnRequests: 500,
  /** Times running that one call gives the same result before the turn is stopped. */
  repeatedCalls: 5,
  /** Text of one result that reaches the model. */
  toolResultCharacters: 128 * KIB,
  /** Linked files that wait for their prompt to be submitted. */
  stagedArtifactBytes: 32 * MIB,
  /** Reads that run side by side. */
  parallelCalls: 8,
  /** How long a cancelled tool may take to report before its card is ended for it. */
  cancelGraceSeconds: 0.25,
  /** How long the next turn, or a closing session, waits for cancelled work to clean up. */
  cleanupSeconds: 2,
  /** Attempts at an automatic turn. */
  resumeAttempts: 4,
  /** Wait before the second attempt at an automatic turn, give or take a fifth. It doubles each time. */
  resumeDelaySeconds: 1,
  /** Time for all attempts at an automatic turn to produce output. */
  resumeDeadlineSeconds: 120,
  /** Subagents that run at once in one session. */
  subagents: 8,
  /** Tokens that a goal may use unless it names a budget. */
  goalBudgetTokens: 2_000_000,
  /** Turns running that call no tool, or end with the same words, before a goal counts as blocked. */
  goalIdleTurns: 10,
};
