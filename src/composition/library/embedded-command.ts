import type * as core from '../../domain/commands/command.js';
import { Failure } from '../../domain/failure.js';
import type { Command, CommandContext } from './extensions.js';

/** The embedder's command as the core runs it. It sees none of the session's insides. */
export function embeddedCommand(command: Command): core.Command {
  const { name, description, hint } = command;

  const call = async (args: string, inner: core.CommandContext): Promise<string> => {
    const { sessionId, workspace, signal } = inner;
    const context: CommandContext = { sessionId, cwd: workspace.cwd, signal };
    const text: unknown = await ('run' in command
      ? command.run(args, context)
      : command.expand(args, context));

    if (typeof text !== 'string') throw new Failure('internal', `/${name} must return a string.`);

    return text;
  };

  return { name, description, hint, ...('run' in command ? { run: call } : { expand: call }) };
}
