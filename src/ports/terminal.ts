import type { ExitStatus } from '../domain/base/events/cards.js';
import type { Token } from './token.js';

export interface CommandRequest {
  /** A line of shell. */
  readonly command: string;
  readonly cwd: string;
  /** Variables that hold provider keys, for a terminal that inherits an environment of its own. */
  readonly keyVariables?: readonly string[];
  /** Those that such a terminal is to leave, although they hold a provider key. */
  readonly passedVariables?: readonly string[];
  /** Added to its environment. Only a terminal with `setsVariables` gets any. */
  readonly variables?: Readonly<Record<string, string>>;
  /** A script for `/bin/sh` that starts the shell, given as its arguments. An embedder gets none. */
  readonly launcher?: string;

  /**
   * More output, with both streams merged. With `reset`, it replaces all that came before, and
   * some output may have been lost.
   */
  onOutput(text: string, reset: boolean): void;
}

export interface RunningCommand {
  /** The editor's id for the terminal, if the editor runs it. */
  readonly terminalId?: string | undefined;
  /**
   * Resolves when the command has ended and all of its output has been reported. Rejects if the
   * terminal is lost, which leaves the outcome unknown.
   */
  readonly exited: Promise<ExitStatus>;

  /** Ends the command's whole process tree, reports its last output and settles `exited`. */
  kill(): Promise<void>;

  /** Frees the terminal, ending the command if it still runs. Only the first call counts. */
  release(): Promise<void>;
}

/** Runs commands. One that cannot start rejects: nothing runs anywhere else instead. */
export interface TerminalPort {
  /** Whether commands run on this machine, and so need the session's folder to be on it. */
  readonly isLocal?: boolean;
  /** Whether it heeds a request's `variables`. Hooks need that. */
  readonly setsVariables?: boolean;

  /** An abort rejects at once; a terminal that appears later is released. */
  start(request: CommandRequest, signal: AbortSignal): Promise<RunningCommand>;
}

export const TerminalPort: Token<TerminalPort> = Symbol('TerminalPort');
