import { access, constants, stat } from 'node:fs/promises';
import { delimiter, resolve } from 'node:path';
import type { Machine } from '../../../domain/setup/diagnose.js';
import { filledServers } from '../../../domain/tools/mcp/variables.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Configuration, Environment, McpServer } from '../../../ports/configuration.js';
import { logFileOf } from '../file-logger.js';
import { LoginEnvironment, LoginShell } from '../terminal/login-environment.js';
import { homeOf } from './home.js';

async function isProgram(path: string): Promise<boolean> {
  try {
    await access(path, constants.X_OK);

    return (await stat(path)).isFile();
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

  serversOf(configuration: Configuration): Promise<McpServer[]> {
    const login = this.loginOf(configuration);

    return filledServers(configuration, {
      folder: process.cwd(),
      own: this.environment,
      ofCommands: (withKeys) => (withKeys ? login.all() : login.forPrograms()),
    });
  }

  async missingPrograms(names: readonly string[], configuration: Configuration): Promise<string[]> {
    const variables = await this.loginOf(configuration).forPrograms();
    const folders = (variables.PATH ?? variables.Path ?? '').split(delimiter);
    const endings = process.platform === 'win32' ? ['', '.exe', '.cmd', '.bat'] : [''];

    const missing: string[] = [];

    for (const name of names) {
      const paths = folders.flatMap((folder) => endings.map((end) => resolve(folder, name + end)));

      if (!(await Promise.all(paths.map(isProgram))).includes(true)) missing.push(name);
    }

    return missing;
  }

  private loginOf(configuration: Configuration): LoginEnvironment {
    const shell = new LoginShell(configuration, this.clock);

    return new LoginEnvironment({ shell, configuration });
  }
}
