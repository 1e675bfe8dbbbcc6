import type { Environment } from '../../ports/configuration.js';
import type { ClientOptions } from '../options.js';

/** How to start an agent. */
export interface Launch {
  /** What to call it in messages. */
  readonly label: string;
  readonly command: string;
  readonly args: readonly string[];
  /** Whether `command` is a line of shell, which then has no `args`. */
  readonly shell: boolean;
  readonly environment: Environment;
}

/** The agent that the options name, or else this same program. */
export function launchFor({ agent, model, shared }: ClientOptions): Launch {
  if (agent !== undefined) {
    const label = `The agent "${agent}"`;

    return { label, command: agent, args: [], shell: true, environment: process.env };
  }

  return {
    label: 'Berth',
    command: process.execPath,
    args: [...process.argv.slice(1, 2), 'acp', ...(shared ? ['--shared'] : [])],
    shell: false,
    environment: model === undefined ? process.env : { ...process.env, BERTH_MODEL: model },
  };
}
