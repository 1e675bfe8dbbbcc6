import { abortable, withDeadline } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import type * as core from '../../domain/session/commands/command.js';
import type { ClockPort } from '../../ports/clock.js';
import type { Command } from './extensions.js';

/** A session takes no other input while a command expands. */
const EXPAND_SECONDS = 30;

/** The embedder's command as the core runs it. It sees none of the session's insides. */
export function embeddedCommand(command: Command, clock: ClockPort): core.Command {
  const { name, description, hint } = command;

  const call = async (args: string, inner: core.CommandContext): Promise<string> => {
    const { sessionId, workspace, signal } = inner;
    const context = { sessionId, cwd: workspace.cwd, signal };
    const answer = 'run' in command ? command.run(args, context) : command.expand(args, context);
    const text: unknown = await abortable(Promise.resolve(answer), signal);

    if (typeof text !== 'string') throw new Failure('internal', `/${name} must return a string.`);

    return text;
  };

  if ('run' in command) return { name, description, hint, run: call };

  const failure = (): Failure =>
    new Failure('timeout', `/${name} made no prompt within ${EXPAND_SECONDS} s. Try again.`);

  return {
    name,
    description,
    hint,
    expand: (args, inner) =>
      withDeadline({ clock, ms: EXPAND_SECONDS * 1000, signal: inner.signal, failure }, (signal) =>
        call(args, { ...inner, signal }),
      ),
  };
}
