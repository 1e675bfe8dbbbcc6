import { LocalPrograms } from '../adapters/local/terminal/local-terminal.js';
import { LoginEnvironment, LoginShell } from '../adapters/local/terminal/login-environment.js';
import { KeyCommands } from '../adapters/models/key-commands.js';
import type { Redactor } from '../domain/base/text/redactor.js';
import { GIT_BASH } from '../domain/tools/terminal/shell.js';
import type { ClockPort } from '../ports/clock.js';

/** They run in Berth's home, where no repository can put a program or settings in their way. */
export function localKeyCommands(clock: ClockPort, redactor: Redactor): KeyCommands {
  return new KeyCommands({
    clock,
    redactor,
    shell: process.platform === 'win32' ? GIT_BASH : { file: '/bin/sh', args: [] },

    programsFor(configuration) {
      const { home, limits } = configuration;
      const shell = new LoginShell(configuration, clock);
      const variables = new LoginEnvironment({ shell, configuration });

      return new LocalPrograms(home, { variables, clock, limits });
    },
  });
}
