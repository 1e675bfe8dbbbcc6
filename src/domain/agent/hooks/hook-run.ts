// One run of a hook, as an action for the tool runner.
import type { Hook } from '../../../ports/configuration.js';
import { Failure } from '../../base/failure.js';
import { utf8Length } from '../../base/text/size.js';
import { parseCommandLine } from '../../permissions/shell/command-line.js';
import { endingOf } from '../../tools/run-command.js';
import { describeEnding, type Ending, succeeded } from '../../tools/terminal/ending.js';
import { CommandOutput } from '../../tools/terminal/output.js';
import type { ShellCommands } from '../../tools/terminal/shell-commands.js';
import type { Action, CommandPlace, ToolContext, ToolResult } from '../../tools/tool.js';
import { isWindowsPath } from '../../workspace/paths.js';

/** What a hook is told. At the end of a turn, it is nothing. */
export interface Occasion {
  readonly toolName?: string;
  readonly file?: string;
  /** The call's arguments, in JSON. */
  readonly input?: string;
}

/** Windows takes 32,767 characters in one variable. */
const WINDOWS_VARIABLE_BYTES = 32_000;

/** What a shell exits with when it finds no such program, or cannot run it. */
const NOT_RUN = [126, 127];

/** The shell's own variables can be of any size, as long as they are not exported. */
const READ_INPUT = 'unset BERTH_INPUT; BERTH_INPUT=$(cat -- "$BERTH_INPUT_FILE") || exit 126\n';

/** These never look for `BERTH_INPUT` in their environment. */
const PLAIN_PROGRAMS = new Set([
  ...[':', '[', 'test', 'true', 'false', 'exit', 'echo', 'printf'],
  ...['basename', 'dirname', 'cat', 'cut', 'grep', 'head', 'tail', 'tr', 'wc'],
]);

/** Whether it is certain that a line misses nothing if `BERTH_INPUT` is not exported. */
function doesWithoutExport(line: string): boolean {
  if (line.includes('BERTH_INPUT_FILE')) return true;

  const { commands, isUnderstood } = parseCommandLine(line);

  return isUnderstood && commands.every(({ words }) => PLAIN_PROGRAMS.has(words[0]?.value ?? ':'));
}

function statusOf(ending: Ending): string {
  return ending.type === 'timeout'
    ? `Timed out after ${ending.seconds} s (limits.hookSeconds) and was stopped.`
    : describeEnding(ending);
}

export class HookRun {
  /** Whether it came to a verdict of its own, which it does not if it hangs or is missing. */
  hasWorked = false;
  hasOutput = false;

  constructor(
    readonly hook: Hook,
    private readonly occasion: Occasion,
    private readonly commands: ShellCommands,
  ) {}

  action(context: ToolContext): Action {
    const { run: command, cwd } = this.hook;

    return {
      accesses: [{ type: 'command', command, ...(cwd && { cwd }) }],
      run: (place) => this.withInput(context, place),
    };
  }

  /** The input is never cut, since a guard would let pass what it did not get to see. */
  private async withInput(context: ToolContext, place?: CommandPlace): Promise<ToolResult> {
    const { workspace, limits, outputs, redactor } = context;
    const { on, run } = this.hook;
    const { toolName = '', file = '' } = this.occasion;
    const input = redactor.text(this.occasion.input ?? '');

    if (!workspace.terminal.setsVariables) {
      throw new Failure('terminal_failed', "This session's terminal cannot set its variables.");
    }

    const most = isWindowsPath(workspace.cwd) ? WINDOWS_VARIABLE_BYTES : limits.commandBytes;
    const fits = utf8Length(input) <= most;
    const variables = { BERTH_TOOL: toolName, BERTH_FILE: file, BERTH_INPUT: fits ? input : '' };
    if (fits && !run.includes('BERTH_INPUT_FILE')) return this.run(run, variables, context, place);

    const kept = outputs.newFile();

    try {
      kept.add(input || '{}');

      const saved = await kept.close(input.length, '');
      const path = saved.type === 'kept' && !saved.gap ? saved.path : '';

      if (on === 'before_tool' && !fits && !(path && doesWithoutExport(run))) {
        throw new Failure(
          'capacity',
          `The call is over ${most} bytes, which is too much to give it in BERTH_INPUT. Do it in smaller parts.`,
        );
      }

      const line = fits || !path ? run : READ_INPUT + run;

      return await this.run(line, { ...variables, BERTH_INPUT_FILE: path }, context, place);
    } finally {
      kept.discard();
    }
  }

  private async run(
    command: string,
    variables: Readonly<Record<string, string>>,
    context: ToolContext,
    place?: CommandPlace,
  ): Promise<ToolResult> {
    const { limits } = context;
    const output = new CommandOutput(context);

    const execution = await this.commands.execute(
      {
        command,
        cwd: this.hook.cwd,
        variables,
        place,
        timeoutSeconds: limits.hookSeconds,
        onOutput: (text, reset) => output.add(text, reset),
      },
      context,
    );

    const ending = await endingOf(execution, context);
    const text = await output.excerpt();
    const failed = !succeeded(ending);
    const status = failed ? statusOf(ending) : '';

    this.hasOutput = text.trim() !== '';
    this.hasWorked = ending.type === 'exited' && !NOT_RUN.includes(ending.exit.code ?? 0);

    const joined = (said: string): string => `${said}\n\n${status}`.trim();
    const shown = joined(output.shown(limits.cardDisplayCharacters / 2));

    return { content: joined(text), display: [{ type: 'text', text: shown }], failed };
  }
}
