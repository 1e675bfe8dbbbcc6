import * as z from 'zod';
import { abortable, waitAtMost } from '../base/async.js';
import type { Display } from '../base/events/cards.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { code } from '../base/text/format.js';
import { utf8Length } from '../base/text/size.js';
import { type Access, lineInFolder } from '../permissions/access.js';
import { resolvePath } from '../workspace/paths.js';
import { canRunCommands, type Workspace } from '../workspace/workspace.js';
import { pathFrom } from './file-calls.js';
import { describeEnding, succeeded, UNKNOWN_EXIT, type Ending } from './terminal/ending.js';
import type { Execution, ExecutionRequest } from './terminal/execution.js';
import { startedText } from './terminal/lost-commands.js';
import { CommandOutput, LiveOutput } from './terminal/output.js';
import type { ShellCommands } from './terminal/shell-commands.js';
import {
  type CommandPlace,
  defineTool,
  type Prepared,
  type Tool,
  type ToolContext,
  type ToolResult,
} from './tool.js';

/** Room on a card for the fence and for the notes on what is missing. */
const CARD_NOTE_CHARACTERS = 200;

const NO_OUTPUT = '(no output)';

const LEAVES_SANDBOX: Display = {
  type: 'markdown',
  text: 'It is to run outside the sandbox, where it can read, change and reach all that you can.',
};

function whereItRuns(place: CommandPlace | undefined): Display[] {
  if (!place) return [];

  return [
    { type: 'markdown', text: place.isConfined ? 'In the sandbox.' : 'Outside the sandbox.' },
  ];
}

function checkCommand(command: string, { commandBytes }: Limits): void {
  if (command.trim() === '') throw new Failure('invalid_input', 'The command is empty.');

  if (command.includes('\0')) {
    throw new Failure(
      'invalid_input',
      "A command cannot hold a NUL character. Produce one with printf '\\0'.",
    );
  }

  if (command.length > commandBytes || utf8Length(command) > commandBytes) {
    throw new Failure(
      'invalid_input',
      `The command is longer than ${commandBytes} bytes. Write its text to a file and run that.`,
    );
  }
}

/** A cancelled call reports at once, while the command may still be on its way out. */
export async function endingOf(execution: Execution, context: ToolContext): Promise<Ending> {
  try {
    return await abortable(execution.ended, context.signal);
  } catch {
    const cancelled: Ending = { type: 'cancelled', exit: UNKNOWN_EXIT };
    let ending: Ending | undefined;
    const stopped = execution.stop(cancelled).then((actual) => (ending = actual));

    await waitAtMost(context.clock, (context.limits.cancelGraceSeconds * 1000) / 2, stopped);
    if (!ending) context.lingers(stopped);

    return ending ?? cancelled;
  }
}

async function resultOf(
  output: CommandOutput,
  ending: Ending,
  limits: Limits,
): Promise<ToolResult> {
  const text = (await output.excerpt()) || NO_OUTPUT;
  const status = describeEnding(ending);
  const failed = !succeeded(ending);

  // Cutting the model's text again would understate how much the card leaves out.
  const shown = output.shown(Math.max(0, limits.cardDisplayCharacters - CARD_NOTE_CHARACTERS));

  // The status stands apart, since a card that is a terminal does not repeat the output.
  const display: Display[] = [{ type: 'text', text: shown || NO_OUTPUT }];
  if (failed) display.push({ type: 'markdown', text: code(status) });

  return { content: `${text}\n\n${status}`, display, failed, exit: ending.exit };
}

type Request = Omit<ExecutionRequest, 'onOutput'>;

async function runInForeground(
  commands: ShellCommands,
  request: Request,
  context: ToolContext,
): Promise<ToolResult> {
  const { limits } = context;
  const { timeoutSeconds = limits.commandSeconds } = request;
  const output = new CommandOutput(context);
  const live = new LiveOutput(context, (chunk) => context.progress({ output: chunk }));

  const onOutput = (text: string, reset: boolean): void => {
    output.add(text, reset);
    live.add(text, reset);
  };

  try {
    const execution = await commands.execute({ ...request, timeoutSeconds, onOutput }, context);

    return await resultOf(output, await endingOf(execution, context), limits);
  } finally {
    live.close();
  }
}

async function runInBackground(
  commands: ShellCommands,
  request: Request,
  context: ToolContext,
): Promise<ToolResult> {
  const id = await commands.start(request, context);

  return {
    content: startedText(id),
    display: [{ type: 'text', text: `Running in the background as ${id}.` }],
  };
}

/** Undefined for the session's own folder. */
function otherFolder(given: string | undefined, workspace: Workspace): string | undefined {
  const folder = pathFrom(given, workspace);

  return folder === resolvePath(workspace.cwd) ? undefined : folder;
}

/** Without a disk, only the terminal can tell. */
async function checkFolder(folder: string, { disk }: Workspace): Promise<void> {
  const kind = disk ? await disk.kindOf(folder) : 'folder';
  if (kind === 'folder') return;

  throw new Failure(
    'invalid_input',
    `Nothing was run: cwd ${folder} ${kind ? 'is not a folder' : 'does not exist'}. Give an existing folder, or leave cwd out.`,
  );
}

const input = z.object({
  command: z.string(),
  cwd: z.string().optional(),
  timeout_seconds: z.number().positive().optional(),
  background: z.boolean().optional(),
  unsandboxed: z.boolean().optional(),
});

export function runCommandTool(commands: ShellCommands, { commandSeconds }: Limits): Tool {
  return defineTool({
    name: 'run_command',
    description: `Run a Bash command in the project folder (or cwd), in a new shell with no input. Returns the exit code and the start and end of the output; the rest is in a file that it names. Times out after ${commandSeconds} s by default. For servers and watchers set background: you get an id, and are told when it ends.`,
    kind: 'execute',
    input,

    worksIn: canRunCommands,

    describe({ command, cwd: given }, workspace) {
      const cwd = otherFolder(given, workspace);

      return {
        title: lineInFolder(command, cwd, workspace.cwd),
        command: { cwd: cwd ?? workspace.cwd },
      };
    },

    action({ command, cwd: given, timeout_seconds: asked, background, unsandboxed }, context) {
      const { limits, workspace } = context;
      const cwd = otherFolder(given, workspace);
      const timeoutSeconds = asked && Math.min(asked, limits.longestCommandSeconds);
      const start = background ? runInBackground : runInForeground;

      checkCommand(command, limits);
      if (background) commands.checkRoom();

      const accesses: Access[] = [
        {
          type: 'command',
          command,
          ...(cwd && { cwd }),
          ...(background && { background }),
          ...(unsandboxed && { unsandboxed }),
        },
      ];

      const prepared: Prepared = {
        preview: () => [
          { type: 'text', text: lineInFolder(command, cwd, workspace.cwd) },
          ...(unsandboxed ? [LEAVES_SANDBOX] : []),
        ],

        async run(place) {
          const where = whereItRuns(place);
          if (place) context.progress({ display: where });

          const result = await start(commands, { command, cwd, timeoutSeconds, place }, context);

          return { ...result, display: [...(result.display ?? []), ...where] };
        },
      };

      if (cwd === undefined) return { accesses, ...prepared };

      return { accesses, prepare: () => checkFolder(cwd, workspace).then(() => prepared) };
    },
  });
}
