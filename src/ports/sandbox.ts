import type { Environment } from './configuration.js';
import type { CommandRequest, RunningCommand, TerminalPort } from './terminal.js';

/** Why no command can be confined, and how to mend that. Both are sentences. */
export interface Obstacle {
  readonly cause: string;
  readonly remedy: string;
}

/** What a confined command may read and write. Paths are real, and absolute. */
export interface SandboxPolicy {
  /** Equal for two policies whose tests agree, so that what was found with one can be kept. */
  readonly key: string;
  /** The only folders of the user's that may be written. */
  readonly roots: readonly string[];
  /** The roots as the editor names them, which may be through symlinks. */
  readonly namedRoots: readonly string[];
  /** What the user lets Berth read outside the roots. */
  readonly granted: readonly string[];
  /** Where rules point that hide or protect. These count even where nothing else is looked at. */
  readonly ruled: readonly string[];

  isHidden(path: string): boolean;
  /** Whether a file in the roots may be neither changed nor made. */
  isProtected(path: string): boolean;

  /** The folders, hooks and settings of every repository that holds one of `folders`. */
  gitPlaces(folders: readonly string[]): Promise<readonly string[]>;
  /** Where symlinks to files that run later lead. */
  linkedPlaces(): Promise<readonly string[]>;

  /** For a hidden file that tools need: what is left of its text without the secrets. */
  publicPartOf(path: string): ((text: string) => string) | undefined;
  publicVariables(environment: Environment): Environment;
}

/** A protected file or folder that appeared while commands were confined, and was taken away. */
export interface SetAside {
  readonly path: string;
  /** Where it is now. Absent if it could not be moved. */
  readonly keptAt?: string;
}

export interface ConfinedRequest extends CommandRequest {
  readonly policy: SandboxPolicy;

  /** Resolves once the command may reach the origin. Rejects with the reason. */
  readonly mayReach: (origin: URL) => Promise<void>;
  /** May be called after the command has ended, for what it left running. */
  readonly onSetAside: (files: readonly SetAside[]) => void;
}

/** Confines one session's commands. They share a loopback, a temporary folder and their processes. */
export interface SandboxPort {
  /** Tries the sandbox through this terminal, unless that has been done. Rejects only when aborted. */
  obstacleTo(
    terminal: TerminalPort,
    roots: readonly string[],
    signal: AbortSignal,
  ): Promise<Obstacle | undefined>;

  /** As the terminal's own `start`. If the command cannot be confined, it does not run. */
  start(
    terminal: TerminalPort,
    request: ConfinedRequest,
    signal: AbortSignal,
  ): Promise<RunningCommand>;

  /**
   * Until the result is called, protected files that appear at these paths, or without any
   * anywhere, are not taken for a confined command's. Neither call rejects.
   */
  excuse(paths?: readonly string[]): Promise<() => Promise<void>>;

  /** Ends all that still runs inside, and removes the temporary folder. */
  dispose(): Promise<void>;
}
