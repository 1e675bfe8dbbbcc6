import * as z from 'zod';
import { abortable } from '../base/async.js';
import { canRunCommands } from '../workspace/workspace.js';
import type { ShellCommands } from './terminal/shell-commands.js';
import { defineTool, type Tool } from './tool.js';

const input = z.object({ id: z.string() });

export function commandOutputTool(commands: ShellCommands): Tool {
  return defineTool({
    name: 'command_output',
    description: "Get a background command's status and its output since the last read.",
    kind: 'read',
    input,

    worksIn: canRunCommands,
    describe: ({ id }) => ({ title: `Read the output of ${id}` }),

    action: ({ id }, { clock, limits, signal }) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        const command = commands.get(id);
        await command.unread.wait(clock, limits.outputWaitSeconds * 1000, signal);

        return { content: command.read() };
      },
    }),
  });
}

export function stopCommandTool(commands: ShellCommands): Tool {
  return defineTool({
    name: 'stop_command',
    description: 'Stop a background command and its child processes.',
    kind: 'other',
    input,

    worksIn: canRunCommands,
    describe: ({ id }) => ({ title: `Stop ${id}` }),

    action: ({ id }, { signal }) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        const command = commands.get(id);
        await abortable(command.stop(), signal);

        return { content: command.read() };
      },
    }),
  });
}
