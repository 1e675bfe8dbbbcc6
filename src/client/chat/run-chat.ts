import type { ClientSetup } from '../conversation.js';
import { Chat } from './chat.js';
import { LineConsole } from './line-console.js';
import { TerminalConsole } from './terminal/terminal-console.js';

/** Holds a conversation, on the terminal if there is one, and returns the exit code. */
export function runChat(setup: ClientSetup): Promise<number> {
  const { json = false } = setup.options;
  const hasTerminal = process.stdin.isTTY && process.stdout.isTTY && process.env.TERM !== 'dumb';
  const console = hasTerminal && !json ? new TerminalConsole(setup) : new LineConsole(json);

  return new Chat(setup, console).run();
}
