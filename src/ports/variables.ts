import type { Environment } from './configuration.js';

/**
 * A client's variables, completed by those of the user's login shell. The first call asks that
 * shell, within a deadline. None rejects, and none resolves before the secrets in it are masked.
 */
export interface VariablesPort {
  /** Provider keys included. For a `${NAME}` that the user wrote, never for a process. */
  all(): Promise<Environment>;

  /** Without provider keys. For MCP servers and other programs. */
  forPrograms(): Promise<Environment>;

  /** The same, with what `commandEnv` names. */
  forCommands(): Promise<Environment>;

  /** The names of the variables that are set, and that commands do not get. */
  withheld(): Promise<readonly string[]>;
}
