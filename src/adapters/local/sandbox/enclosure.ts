import type { Environment } from '../../../ports/configuration.js';
import type { HostGate } from './proxy.js';
import type { View } from './view.js';

export interface Launch {
  /** An empty folder for what the script needs, which is removed after the command. */
  readonly folder: string;
  readonly view: View;
  /** All that the command gets. */
  readonly variables: Environment;
  readonly cwd: string;
}

export interface EnclosureOptions {
  /** Berth's own, without provider keys. */
  readonly environment: Environment;
  readonly roots: readonly string[];
  /** The session's own. */
  readonly folder: string;
  /** By default, the one that the build puts beside this code. */
  readonly connector?: string;
}

/** What the operating system does for one session's sandbox. */
export interface Enclosure {
  /** Once it is not, nothing runs in it any more. */
  readonly isAlive: boolean;
  /** Whether a process is known to be left inside. */
  readonly hasProcesses: boolean;
  /** When it was made, as the process table counts. Undefined without one. */
  readonly since: number | undefined;

  /**
   * What the processes inside have written so far, to files or anywhere else. NaN if unknown, as
   * when fewer than so many commands run, since one that ends takes its count along.
   */
  bytesWritten(commands: number): number;

  /** Resolves to the address of a proxy that asks this gate. Only the latest few go on working. */
  proxyFor(gate: HostGate): Promise<string>;

  /** The text of a script for `/bin/sh` that runs its arguments confined. */
  script(launch: Launch): string;

  close(): Promise<void>;
}
