import { Console } from 'node:console';
import { statSync } from 'node:fs';
import { resolve } from 'node:path';
import { Writable } from 'node:stream';
import { Option, type Command } from 'commander';
import type { ClientSetup } from '../client/conversation.js';
import { badUsage, type ClientOptions, type RunOptions } from '../client/options.js';
import { messageOf } from '../domain/base/failure.js';
import { isAbsolute } from '../domain/workspace/paths.js';
import { added, filled, parseBudget, parseProtocol, withConnectOptions } from './flags.js';

const RUN_HELP = `
Piped input is sent along as context, or is the prompt if there is no other.
With no terminal, what needs asking is refused, and the flag that allows it is named.
Exits 0 when the turn ends normally, but 3 after such a refusal; 2 on bad usage,
130 when cancelled, else 1.

Examples:
  berth run --mode auto-edit "rename Parser to Reader"
  berth run --allow 'run_command(npm test)' "why do the tests fail?"
  npm test 2>&1 | berth run "why does this fail?"
  git diff | berth run --budget 0.50usd --output-schema verdict.json "review this"
  berth run --continue --json "go on" | jq .sessionUpdate`;

const CHAT_HELP = `
Type /help in the chat for its keys and commands.

Examples:
  berth chat --mode plan
  berth chat --shared --session ID
  berth chat --connect wss://dev.example.com/acp --cwd /srv/project --continue
  berth chat --agent "opencode acp"`;

/** Adds `chat` and `run`. The client itself is loaded only when one of them is used. */
export function addClientCommands(program: Command, version: string): void {
  withClientOptions(program.command('chat'))
    .description('Hold a conversation in the terminal')
    .addHelpText('after', CHAT_HELP)
    .action(async (flags: Partial<ClientOptions>) => {
      const { runChat } = await import('../client/chat/chat.js');

      process.exitCode = await runChat(await prepare(flags, version));
    });

  withClientOptions(program.command('run'))
    .description('Run one turn and print the answer')
    .argument('[prompt...]', 'what to do; "-" waits for input, also from a socket or the keyboard')
    .option(
      '--budget <amount>',
      'stop after this many tokens (200k) or dollars (0.50usd)',
      parseBudget,
    )
    .option('--output-schema <file>', 'print only a JSON value that fits this JSON Schema', filled)
    .addHelpText('after', RUN_HELP)
    .action(async (words: string[], flags: Partial<ClientOptions> & RunOptions) => {
      const { runOnce } = await import('../client/run.js');

      process.exitCode = await runOnce(await prepare(flags, version), words, flags);
    });
}

function withClientOptions(command: Command): Command {
  command
    .showHelpAfterError(`Run "berth help ${command.name()}" to see its options.`)
    .option('--cwd <folder>', 'the folder to work in (default: this one)', filled)
    .option('--mode <mode>', 'default, auto-edit, auto, plan or yolo', filled)
    .option(
      '--allow <rule>',
      "allow this unasked, as in 'run_command(npm test)'; repeatable",
      added,
    )
    .option('--model <provider/model>', 'the model; beats BERTH_MODEL', filled)
    .option('--session <id>', 'go on with a stored session', filled)
    .addOption(
      new Option('--continue', "go on with the folder's latest session").conflicts('session'),
    )
    .option('--json', 'print one ACP update a line')
    .option('--protocol <version>', 'speak only this version of ACP: 1 or 2', parseProtocol)
    .option('--shared', 'keep the session in the shared host, where others can join it')
    .addOption(
      new Option('--agent <command>', 'drive another ACP agent, started by this line of shell')
        .argParser(filled)
        .conflicts('shared'),
    );

  return withConnectOptions(command, ['shared', 'agent']);
}

/** A server's folder need not exist here. */
function folder({ cwd: path = '.', connect }: Partial<ClientOptions>): string {
  if (connect !== undefined) return isAbsolute(path) ? path : resolve(path);

  try {
    if (statSync(path).isDirectory()) return resolve(path);
  } catch {
    // Whatever the cause, the advice is the same.
  }

  throw badUsage(`--cwd ${path} is invalid. There is no such folder.`);
}

/** A rule that is mistyped would silently allow nothing. */
async function checkRule(text: string): Promise<void> {
  const { parseRule, toolMeantBy } = await import('../domain/permissions/rule.js');
  const { BUILT_IN_TOOL_NAMES } = await import('../domain/agent/built-in-tools.js');
  let meant: string | undefined;

  try {
    meant = toolMeantBy(parseRule(text).tool, BUILT_IN_TOOL_NAMES);
  } catch (error) {
    throw badUsage(messageOf(error));
  }

  if (meant) throw badUsage(`--allow ${text} names no tool. The nearest name is "${meant}".`);
}

async function prepare(flags: Partial<ClientOptions>, version: string): Promise<ClientSetup> {
  const { agent, model, allow = [], connect, cleartext = false } = flags;
  const cwd = folder(flags);

  if (connect !== undefined) {
    (await import('../composition/server-url.js')).serverUrl(connect, cleartext);
  } else if (cleartext) {
    throw badUsage('--cleartext goes with --connect.');
  }

  if (agent === undefined && model !== undefined && !/^[^/]+\/./.test(model)) {
    throw badUsage('--model must be "provider/model", such as "ollama/qwen3".');
  }

  for (const rule of allow) await checkRule(rule);

  const { createClientServices } = await import('../composition/client-services.js');

  // The SDK logs every update that it does not know; the client passes over those in silence.
  globalThis.console = new Console(new Writable({ write: (_chunk, _encoding, done) => done() }));

  // A server's sessions are shared ones: others may be in them, and they outlive this client.
  const options = { ...flags, cwd, shared: flags.shared ?? connect !== undefined };

  return { options, services: await createClientServices(process.env, options), version };
}
