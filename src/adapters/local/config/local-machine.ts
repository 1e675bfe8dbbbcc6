import { accessSync, constants, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';
import type { Machine } from '../../../domain/setup/diagnose.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Configuration, Environment } from '../../../ports/configuration.js';
import { logFileOf } from '../file-logger.js';
import { LoginPath } from '../terminal/login-path.js';
import { homeOf } from './home.js';

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);

    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** What the doctor needs to know of this machine. */
export class LocalMachine implements Machine {
  readonly logFile: string;

  constructor(
    readonly environment: Environment,
    private readonly clock: ClockPort,
  ) {
    this.logFile = logFileOf(homeOf(environment));
  }

  async missingPrograms(
    names: readonly string[],
    { childEnvironment, limits }: Configuration,
  ): Promise<string[]> {
    const variables = await new LoginPath(childEnvironment, this.clock, limits).environment();
    const folders = (variables.PATH ?? variables.Path ?? '').split(delimiter);
    const endings = process.platform === 'win32' ? ['', '.exe', '.cmd', '.bat'] : [''];

    const isFound = (name: string): boolean =>
      folders.some((folder) => endings.some((ending) => isProgram(resolve(folder, name + ending))));

    return names.filter((name) => !isFound(name));
  }
}
