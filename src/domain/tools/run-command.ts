import * as z from 'zod';
import { abortable, waitAtMost } from '../base/async.js';
import type { Display } from '../base/events/cards.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { code } from '../base/text/format.js';
import { utf8Length } from '../base/text/size.js';
import { canRunCommands } from '../workspace/workspace.js';
import { describeEnding, succeeded, UNKNOWN_EXIT, type Ending } from './terminal/ending.js';
import type { Execution } from './terminal/execution.js';
import { startedText } from './terminal/lost-commands.js';
import { LiveOutput, OutputCapture } from './terminal/output.js';
import type { ShellCommands } from './terminal/shell-commands.js';
import { defineTool, type Tool, type ToolContext, type ToolResult } from './tool.js';

/** Room on a card for the fence and for the notes on what is missing. */
const CARD_NOTE_CHARACTERS = 200;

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
async function endingOf(execution: Execution, context: ToolContext): Promise<Ending> {
  try {
    return await abortable(execution.ended, context.signal);
  } catch {
    let ending: Ending = { type: 'cancelled', exit: UNKNOWN_EXIT };
    const stopped = execution.stop(ending).then((actual) => (ending = actual));

    await waitAtMost(context.clock, (context.limits.cancelGraceSeconds * 1000) / 2, stopped);

    return ending;
  }
}

function resultOf(capture: OutputCapture, ending: Ending, limits: Limits): ToolResult {
  const text = capture.text() || '(no output)';
  const status = describeEnding(ending);
  const failed = !succeeded(ending);

  // Cutting the model's text again would understate how much the card leaves out.
  const cardRoom = Math.max(0, limits.cardDisplayCharacters - CARD_NOTE_CHARACTERS);
  const shown = capture.isCut ? capture.text(cardRoom) : text;

  // The status stands apart, since a card that is a terminal does not repeat the output.
  const display: Display[] = [{ type: 'text', text: shown }];
  if (failed) display.push({ type: 'markdown', text: code(status) });

  return { content: `${text}\n\n${status}`, display, failed, exit: ending.exit };
}

async function runInForeground(
  commands: ShellCommands,
  command: string,
  timeoutSeconds: number,
  context: ToolContext,
): Promise<ToolResult> {
  const capture = new OutputCapture(context.limits.commandOutputCharacters);
  const live = new LiveOutput(context);

  const onOutput = (text: string, reset: boolean): void => {
    capture.add(text, reset);
    live.add(text, reset);
  };

  try {
    const execution = await commands.execute({ command, timeoutSeconds, onOutput }, context);
    const ending = await endingOf(execution, context);

    return resultOf(capture, ending, context.limits);
  } finally {
    live.close();
  }
}

async function runInBackground(
  commands: ShellCommands,
  command: string,
  timeoutSeconds: number | undefined,
  context: ToolContext,
): Promise<ToolResult> {
  const id = await commands.start({ command, timeoutSeconds }, context);

  return {
    content: startedText(id),
    display: [{ type: 'text', text: `Running in the background as ${id}.` }],
  };
}

const input = z.object({
  command: z.string(),
  timeout_seconds: z.number().positive().optional(),
  background: z.boolean().optional(),
});

export function runCommandTool(commands: ShellCommands, { commandSeconds }: Limits): Tool {
  return defineTool({
    name: 'run_command',
    description: `Run a Bash command in the project folder, in a new shell with no input. Returns the exit code and the start and end of the output. Times out after ${commandSeconds} s by default. For servers and watchers set background: you get an id, and are told when it ends.`,
    kind: 'execute',
    input,

    worksIn: canRunCommands,
    describe: ({ command }, { cwd }) => ({ title: command, command: { cwd } }),

    action({ command, timeout_seconds: asked, background }, context) {
      const { limits } = context;
      const timeoutSeconds = asked && Math.min(asked, limits.longestCommandSeconds);

      checkCommand(command, limits);
      if (background) commands.checkRoom();

      return {
        accesses: [{ type: 'command', command }],
        run: () =>
          background
            ? runInBackground(commands, command, timeoutSeconds, context)
            : runInForeground(commands, command, timeoutSeconds ?? limits.commandSeconds, context),
      };
    },
  });
}
