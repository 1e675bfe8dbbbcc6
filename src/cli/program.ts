import { Command, CommanderError } from 'commander';
import { badUsage, EXIT } from '../client/options.js';
import { sanitize } from '../client/view/sanitizer.js';
import type { BridgeFlags } from '../composition/network-bridge.js';
import { logFile } from '../composition/own-places.js';
import { isFailure, messageOf } from '../domain/base/failure.js';
import { addClientCommands } from './client-commands.js';
import { withoutAcpOptions } from './editor-arguments.js';
import { addEditorSetupCommand } from './editor-setup.js';
import { parseProtocol, withConnectOptions } from './flags.js';
import { addHostCommands } from './host-commands.js';
import { addMcpCommands } from './mcp-commands.js';
import { printToStderr } from './output.js';
import { addServeCommand } from './serve-command.js';
import { addSessionsCommands } from './sessions-commands.js';
import { addSetupCommands } from './setup-commands.js';

const EXAMPLES = `
Examples:
  berth                                        Chat in this folder
  berth run "why does the build fail?"         One turn; the answer goes to stdout
  git diff | berth run "review this"           Piped input is context
  berth run --model builtin/offline "find *"   Try it without a key
  berth chat --continue                        Go on with the latest session
  berth setup zed                              Settings for an editor

Run "berth help COMMAND" for a command's options.`;

/** Runs a command line and returns its exit code. A command that fails throws, or sets that code. */
export async function runProgram(args: string[], version: string): Promise<number> {
  // A reader that has seen enough, such as `head`, is no reason for a stack trace.
  process.stdout.on('error', () => undefined);
  process.stderr.on('error', () => undefined);

  try {
    await createProgram(version).parseAsync(commandLine(args), { from: 'user' });

    return Number(process.exitCode ?? EXIT.success);
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.usage;

    printToStderr(`berth: ${messageOf(error)}`);

    return isFailure(error, 'usage') ? EXIT.usage : EXIT.failure;
  }
}

function commandLine(args: string[]): string[] {
  // To sign in, an editor adds `login` to the arguments that it starts Berth with.
  const [command, ...rest] = withoutAcpOptions(args).words.filter((word) => word !== 'acp');
  if (command === 'login' && rest.length === 0) return ['login'];

  const hasOnlyChatOptions = /^--(?!help$|version$)/.test(args[0] ?? '') && process.stdin.isTTY;

  if (hasOnlyChatOptions) return ['chat', ...args];

  return /^--(?:connect|cleartext)\b/.test(command ?? '') && !args.includes('acp')
    ? ['acp', ...args]
    : args;
}

function createProgram(version: string): Command {
  const program = new Command('berth')
    .description('A coding agent for your editor and your terminal.')
    .version(version)
    .addHelpText('after', EXAMPLES)
    .addHelpText('after', () =>
      sanitize(`The log is ${logFile(process.env)}. BERTH_LOG=debug says more.`),
    )
    .showHelpAfterError('Run "berth --help" to see the commands and options.')
    .configureOutput({ outputError: (text, write) => write(sanitize(text)) })
    .exitOverride();

  addClientCommands(program, version);
  addSetupCommands(program);
  addMcpCommands(program);
  addEditorSetupCommand(program);
  addSessionsCommands(program);
  addHostCommands(program, version);
  addServeCommand(program, version);

  // Without --connect, the entry point serves this one itself.
  const acp = program
    .command('acp')
    .description('Serve ACP on stdin and stdout, for an editor')
    .option('--shared', 'keep sessions in the shared host')
    .option(
      '--protocol <version>',
      "the highest ACP version, 1 or 2; only 1 sees the editor's unsaved buffers",
      parseProtocol,
    );

  withConnectOptions(acp, ['shared']).action(async (flags: Partial<BridgeFlags>) => {
    const { connect, cleartext } = flags;

    if (connect === undefined) {
      throw badUsage(
        cleartext ? '--cleartext goes with --connect.' : 'Give each option only once.',
      );
    }

    await (await import('./serve-stdio.js')).bridgeStdio({ ...flags, connect });
  });

  return program;
}
