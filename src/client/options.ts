import type { Budget } from '../domain/base/events/values.js';
import { Failure } from '../domain/base/failure.js';

export type ProtocolVersion = 1 | 2;

/** The options that `run` and `chat` share. */
export interface ClientOptions {
  /** An absolute path. */
  readonly cwd: string;
  readonly mode?: string;
  /** Allow rules for this invocation alone. */
  readonly allow?: readonly string[];
  readonly model?: string;
  readonly session?: string;
  readonly continue?: boolean;
  readonly json?: boolean;
  readonly shared?: boolean;
  /** The address of a server, whose sessions are shared ones too. */
  readonly connect?: string;
  readonly cleartext?: boolean;
  /** A line of shell that starts another agent than Berth. */
  readonly agent?: string;
  /** The only version of ACP to speak. */
  readonly protocol?: ProtocolVersion;
}

/** The options of `run` alone. */
export interface RunOptions {
  readonly budget?: Budget;
  /** The path of a JSON Schema. */
  readonly outputSchema?: string;
}

/** The arguments that say where Berth keeps its sessions. */
export function placeArguments({ shared, connect, cleartext }: ClientOptions): string[] {
  if (connect !== undefined) return ['--connect', connect, ...(cleartext ? ['--cleartext'] : [])];

  return shared ? ['--shared'] : [];
}

export const EXIT = { success: 0, failure: 1, usage: 2, unasked: 3, cancelled: 130 } as const;

/** A mistake on the command line. */
export function badUsage(message: string): Failure {
  return new Failure('usage', message);
}
