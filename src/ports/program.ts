import type { ExitStatus } from '../domain/base/events/cards.js';

export interface ProgramRequest {
  /** A path, or a name on the user's `PATH`. No shell reads it or the arguments. */
  readonly command: string;
  readonly args: readonly string[];
  /** Added to the user's environment. */
  readonly env: Readonly<Record<string, string>>;
  /** Absolute, or relative to the folder that programs start in by default. */
  readonly cwd?: string;

  onOutput(text: string): void;
  onErrorOutput(text: string): void;
}

export interface RunningProgram {
  /** Resolves when the program has ended and its output has been reported. */
  readonly exited: Promise<ExitStatus>;

  write(text: string): void;

  /** Closes its input, then ends it and everything that it started. */
  end(): Promise<void>;
}

/** Starts programs on this machine that are talked to through their standard streams. */
export interface ProgramPort {
  /** Rejects if it cannot start. After an abort, nothing is started. */
  start(request: ProgramRequest, signal: AbortSignal): Promise<RunningProgram>;
}
