import { CountingIds } from '../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import type { ToolProgress } from '../../src/domain/base/events/cards.js';
import { DEFAULT_LIMITS, type Limits } from '../../src/domain/base/limits.js';
import { commandOutputTool, stopCommandTool } from '../../src/domain/tools/background-tools.js';
import { runCommandTool } from '../../src/domain/tools/run-command.js';
import {
  ShellCommands,
  type FinishedReport,
} from '../../src/domain/tools/terminal/shell-commands.js';
import type { Tool } from '../../src/domain/tools/tool.js';
import type { Workspace } from '../../src/domain/workspace/workspace.js';
import type { TerminalPort } from '../../src/ports/terminal.js';
import { callTool, keptOutputs, type Overrides } from './call-tool.js';
import { MemoryOutputStore } from './memory-output-store.js';

/** The three command tools over a scripted terminal. */
export function commandTools(options: { embedded?: boolean; limits?: Partial<Limits> } = {}) {
  const limits = { ...DEFAULT_LIMITS, ...options.limits };
  const clock = new FakeClock();
  const terminal = new MemoryTerminal(options);
  const workspace = { cwd: '/project', terminal } as unknown as Workspace;
  const turn = new AbortController();
  const shown: ToolProgress[] = [];
  const reports: FinishedReport[] = [];

  const store = new MemoryOutputStore();
  const outputs = keptOutputs(store, limits, clock);

  const background = new ShellCommands({
    ids: new CountingIds(),
    limits,
    onFinished: (report) => {
      reports.push(report);

      return async () =>
        void reports.splice(0, Infinity, ...reports.filter((each) => each !== report));
    },
  });

  const caller =
    (tool: Tool) =>
    (input: object, overrides: Overrides = {}) =>
      callTool(tool, input, {
        workspace,
        clock,
        limits,
        outputs,
        signal: turn.signal,
        progress: (progress) => shown.push(progress),
        ...overrides,
      });

  return {
    ...{ clock, terminal, workspace, turn, shown, reports, background, store },
    run: caller(runCommandTool(background, limits)),
    read: caller(commandOutputTool(background, limits)),
    stop: caller(stopCommandTool(background)),
  };
}

/** Starts a command on a real terminal and gathers its output. */
export async function startCommand(terminal: TerminalPort, command: string, cwd: string) {
  const seen = { output: '' };
  const onOutput = (text: string, reset: boolean) => {
    seen.output = reset ? text : seen.output + text;
  };

  const running = await terminal.start({ command, cwd, onOutput }, new AbortController().signal);

  return Object.assign(seen, { running });
}

export async function runCommand(terminal: TerminalPort, command: string, cwd: string) {
  const started = await startCommand(terminal, command, cwd);
  const exit = await started.running.exited;
  await started.running.release();

  return { ...exit, output: started.output };
}
