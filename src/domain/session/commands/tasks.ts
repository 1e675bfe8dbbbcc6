import type { Subagents } from '../../agent/subagents/subagents.js';
import { Failure } from '../../base/failure.js';
import { oneLine } from '../../base/text/cut.js';
import { code } from '../../base/text/format.js';
import type { ShellCommands } from '../../tools/terminal/shell-commands.js';
import type { ActionCommand } from './command.js';

interface Task {
  readonly name: string;
  readonly summary: string;

  stop(): unknown;
}

export function tasksCommand(subagents: Subagents, commands: ShellCommands): ActionCommand {
  const runningTasks = (): Task[] => [
    ...subagents.running.map(({ agentId, name, task }) => ({
      name,
      summary: `subagent, ${code(oneLine(task, 100))}`,
      stop: () => subagents.stop(agentId),
    })),
    ...commands
      .list()
      .filter(({ running }) => running)
      .map(({ id, command }) => ({
        name: id,
        summary: `command, ${code(oneLine(command, 100))}`,
        stop: () => commands.stop(id),
      })),
  ];

  return {
    name: 'tasks',
    description: 'List running subagents and background commands, or stop them',
    hint: 'stop NAME | stop all',

    async run(args, { recorder }) {
      const tasks = runningTasks();
      if (tasks.length === 0) return 'Nothing is running in the background.';

      if (args === '' || args === 'list') {
        return tasks.map(({ name, summary }) => `- ${code(name)}: ${summary}`).join('\n');
      }

      const wanted = /^stop\s+(.+)$/s.exec(args)?.[1];
      const chosen = tasks.filter(({ name }) => wanted === 'all' || name === wanted);

      if (chosen.length === 0) {
        const names = tasks.map(({ name }) => name).join(', ');

        throw new Failure(
          'invalid_input',
          `Use /tasks stop all, or /tasks stop with one of: ${names}.`,
        );
      }

      const stopped = chosen.map(({ name }) => code(name)).join(', ');

      for (const task of chosen) await task.stop();
      await recorder.record([{ type: 'context_note', text: `The user stopped ${stopped}.` }]);

      return `Stopped ${stopped}.`;
    },
  };
}
