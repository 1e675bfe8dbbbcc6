import * as z from 'zod';
import { abortable } from '../base/async.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import { canRunCommands } from '../workspace/workspace.js';
import type { ShellCommands, Wait } from './terminal/shell-commands.js';
import { defineTool, type Tool } from './tool.js';

const TITLE_CHARACTERS = 80;

const input = z.object({ id: z.string() });

const readInput = input.extend({
  wait_for: z.string().optional(),
  wait_seconds: z.number().min(0).optional(),
});

async function waitOf(
  { wait_for: source, wait_seconds: asked }: z.infer<typeof readInput>,
  limits: Limits,
): Promise<Wait | undefined> {
  if (!source && !asked) return undefined;

  // Results less than a second apart would read alike, and be taken for a loop.
  const wanted = Math.max(1, asked ?? limits.patternWaitSeconds);
  const seconds = Math.min(wanted, limits.longestCommandSeconds);
  if (!source) return { seconds };

  const { LinePattern } = await import('./terminal/line-pattern.js');

  return { seconds, pattern: await LinePattern.of(source) };
}

export function commandOutputTool(commands: ShellCommands, { patternWaitSeconds }: Limits): Tool {
  return defineTool({
    name: 'command_output',
    description: `Get a background command's status and new output. Don't sleep: wait_for (regex) waits for a line, up to wait_seconds (${patternWaitSeconds}); wait_seconds alone waits for the end.`,
    kind: 'read',
    input: readInput,

    serves: 'run_command',
    worksIn: canRunCommands,

    describe: ({ id, wait_for: source }) => ({
      title: source
        ? `Wait for ${oneLine(source, TITLE_CHARACTERS)} in ${id}`
        : `Read the output of ${id}`,
    }),

    action: (given, context) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        const command = commands.get(given.id);

        return { content: await command.read(context, await waitOf(given, context.limits)) };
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

    serves: 'run_command',
    worksIn: canRunCommands,
    describe: ({ id }) => ({ title: `Stop ${id}` }),

    action: ({ id }, context) => ({
      accesses: [{ type: 'internal' }],

      async run() {
        const command = commands.get(id);
        await abortable(command.stop(), context.signal);

        return { content: await command.read(context) };
      },
    }),
  });
}
