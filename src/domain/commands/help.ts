import { code } from '../text/markdown.js';
import type { CommandRegistry } from './command-registry.js';
import type { ActionCommand } from './command.js';

export function helpCommand(registry: CommandRegistry): ActionCommand {
  return {
    name: 'help',
    description: 'List the commands',

    run() {
      const lines = registry
        .list()
        .map(
          ({ name, hint, description }) =>
            `- ${code(`/${name} ${hint ?? ''}`.trim())}: ${description}`,
        );

      return [...lines, '- `!command`: Run a shell command, and show the model its output'].join(
        '\n',
      );
    },
  };
}
