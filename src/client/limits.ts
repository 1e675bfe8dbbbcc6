import { KIB, MIB } from '../domain/base/limits.js';

export const CLIENT_LIMITS = {
  /** How long an agent may take to answer `initialize`. Package runners download it first. */
  agentStartSeconds: 120,
  /** The same, once the agent has printed something that is not the protocol. */
  noisyAgentStartSeconds: 10,
  /** How long an agent may take to stop a turn, close a session or exit. */
  agentStopSeconds: 5,
  /** How long an agent that went idle before it acknowledged a prompt has to start on that. */
  turnStartSeconds: 5,
  /** How much of an answer `berth run` holds back in case the agent replaces it. */
  heldAnswerCharacters: 8 * MIB,
  /** How long a piped `/help` waits for the agent to list its commands. */
  commandListSeconds: 2,
  /** How long `berth run` waits for a sign-in when there is no terminal. */
  unattendedSignInSeconds: 30,
  /** The end of an agent's error output that is kept to explain a crash. */
  agentErrorCharacters: 2 * KIB,
  /** Size of the input that `berth run` takes. */
  inputBytes: 8 * MIB,
  /** Size of the file of `--output-schema`. */
  schemaBytes: MIB,
  /** How long a pipe may be silent before `berth run` says that it is waiting. */
  silentPipeSeconds: 10,
  /** How long it waits for the first byte of a socket, which is usually just left open. */
  silentSocketSeconds: 2,
  /** The end of a command's output that is kept for the agent. */
  terminalBytes: 4 * MIB,
  /** How long a form's pattern may take on an answer. After that the agent checks it. */
  formPatternSeconds: 1,
  /** The files and folders of a project that `@` searches. */
  mentionedPaths: 100_000,
  /** Sessions that a picker offers. */
  listedSessions: 500,
  /** Prompts that the history keeps. */
  historyEntries: 500,
  /** The longest prompt that the history keeps. */
  historyEntryCharacters: 16 * KIB,
} as const;
