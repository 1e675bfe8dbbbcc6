import type { CommandInfo } from '../../base/events/values.js';
import { code } from '../../base/text/format.js';
import type { CommandRegistry } from './command-registry.js';
import type { ActionCommand } from './command.js';

const SHELL_LINE = '- `!command`: Run a shell command, and show the model its output';

function describe({ name, hint = '', description }: CommandInfo): string {
  return `- ${code(`/${name} ${hint}`.trim())}: ${description}`;
}

export function helpCommand(registry: CommandRegistry): ActionCommand {
  return {
    name: 'help',
    description: 'List the commands',

    run: () => [...registry.list().map(describe), SHELL_LINE].join('\n'),
  };
}
