import type { SessionInfo } from '@agentclientprotocol/sdk/unstable';
import { waitAtMost } from '../../domain/base/async.js';
import { Failure } from '../../domain/base/failure.js';
import { count } from '../../domain/base/text/format.js';
import { pickFrom } from '../ask/asker.js';
import { signIn } from '../ask/sign-in.js';
import type { ClientSetup, Conversation } from '../conversation.js';
import { CLIENT_LIMITS } from '../limits.js';
import { currentName, type Setting } from '../session/settings.js';
import { hang, label, type Look } from '../view/layout.js';
import type { Transcript } from '../view/transcript.js';
import type { ChatConsole, CommandHint } from './chat-console.js';

const UNITS = [
  { name: 'day', ms: 86_400_000 },
  { name: 'hour', ms: 3_600_000 },
  { name: 'minute', ms: 60_000 },
];

export interface CommandContext {
  readonly setup: ClientSetup;
  readonly conversation: Conversation;
  readonly transcript: Transcript;
  readonly console: ChatConsole;
  /** Aborts when the chat ends. */
  readonly signal: AbortSignal;
  readonly exit: () => void;
}

interface ChatCommand extends CommandHint {
  readonly alias?: string;
  /** Whether it may leave the session, and so has to wait for the end of a turn. */
  readonly needsIdle?: boolean;

  run(context: CommandContext, argument: string): Promise<void> | void;
}

/** What an editor does with its own controls. Every other command is the agent's. */
const CHAT_COMMANDS: readonly ChatCommand[] = [
  { name: 'help', description: 'Show the keys and commands', run: help },
  { name: 'mode', description: 'Change the mode', run: (c, value) => change(c, 'mode', value) },
  { name: 'model', description: 'Change the model', run: (c, value) => change(c, 'model', value) },
  { name: 'options', description: 'Change any of the settings', run: changeOption },
  { name: 'new', description: 'Start a new session', needsIdle: true, run: startSession },
  {
    name: 'sessions',
    alias: 'resume',
    description: 'Go on with an earlier session',
    needsIdle: true,
    run: resumeSession,
  },
  { name: 'delete', description: 'Delete an earlier session', run: deleteSession },
  { name: 'login', description: 'Sign in', needsIdle: true, run: login },
  { name: 'logout', description: 'Sign out', run: logout },
  { name: 'exit', alias: 'quit', description: 'Leave the chat', run: ({ exit }) => exit() },
];

/** The chat's own commands, then those of the agent's that they do not hide. */
export function allCommands({ session }: Conversation): CommandHint[] {
  const offered = session.commands
    .filter(({ name }) => !findCommand(name))
    .map(({ name, description, _meta }) => ({
      name,
      description: _meta?.command_category === 'mcp' ? `${description} (MCP)` : description,
    }));

  return [...CHAT_COMMANDS, ...offered];
}

export function findCommand(word: string): ChatCommand | undefined {
  return CHAT_COMMANDS.find(({ name, alias }) => word === name || word === alias);
}

async function help({ setup, conversation, transcript, console }: CommandContext): Promise<void> {
  // The agent lists its commands after the session has opened, and a pipe is quicker than that.
  if (!console.isInteractive) {
    const ms = CLIENT_LIMITS.commandListSeconds * 1000;

    await waitAtMost(setup.services.clock, ms, conversation.session.commandsListed);
  }

  transcript.block(renderHelp(allCommands(conversation), console.isInteractive, console.display));
}

async function change(context: CommandContext, name: string, text: string): Promise<void> {
  const setting = context.conversation.session.setting(name);
  const value = text || (await pickValue(context, setting));

  if (value) await context.conversation.change(setting.id, value);
}

async function pickValue(
  { console, signal }: CommandContext,
  { name, values, current }: Setting,
): Promise<string | undefined> {
  const initial = values.find(({ value }) => value === current);
  const picked = await pickFrom(
    console.asker,
    { message: label(name), items: values, initial },
    (each) => ({ label: label(each.name), hint: label(each.description ?? '') }),
    signal,
  );

  return picked?.value;
}

async function changeOption(context: CommandContext, argument: string): Promise<void> {
  const [id = '', ...words] = argument.split(/\s+/);
  if (id) return change(context, id, words.join(' '));

  const items = context.conversation.session.settings.all;
  if (items.length === 0) throw new Failure('unsupported', 'This agent has no settings.');

  const setting = await pickFrom(
    context.console.asker,
    { message: 'Which setting?', items },
    (each) => ({ label: label(`${each.name}: ${currentName(each)}`) }),
    context.signal,
  );

  if (setting) await change(context, setting.id, '');
}

async function startSession({ conversation, transcript }: CommandContext): Promise<void> {
  await conversation.openNew();
  transcript.note('Started a new session.');
}

async function resumeSession(context: CommandContext, argument: string): Promise<void> {
  const sessionId = argument || (await pickSession(context, 'Go on with which session?'));
  if (!sessionId) return;

  await context.conversation.open(sessionId);
  context.transcript.note(`Going on with session ${label(sessionId)}.`);
}

async function deleteSession(context: CommandContext, argument: string): Promise<void> {
  const { setup, conversation, transcript } = context;
  const sessionId = argument || (await pickSession(context, 'Delete which session, for good?'));
  if (!sessionId) return;

  if (sessionId === conversation.session.id) {
    throw new Failure('invalid_input', 'That is the open session. Leave it with /new first.');
  }

  if (argument && (await conversation.catalog.lacks(sessionId))) {
    throw new Failure('unknown_session', `There is no session "${label(sessionId)}".`);
  }

  await conversation.catalog.delete(sessionId);
  // Berth does this itself, but another agent knows nothing of the history.
  await setup.services.history.forget(sessionId);
  transcript.note(`Deleted session ${label(sessionId)}.`);
}

/** An agent may fix a session's credentials when it opens, so the session is opened again. */
export async function login(context: CommandContext): Promise<void> {
  const { conversation, console, transcript, signal } = context;
  if (!(await signIn(conversation.connection, console, signal))) return;

  await conversation.reopen();

  const model = conversation.session.settings.find('model');
  const advice = model ? ` The model is ${label(model.current)}; /model changes it.` : '';

  transcript.note(`The sign-in is complete.${advice}`);
}

async function logout({ conversation: { connection }, transcript }: CommandContext): Promise<void> {
  if (!connection.capabilities.auth?.logout) {
    throw new Failure('unsupported', `${connection.name} has no way to sign out.`);
  }

  await connection.request('logout', {});
  transcript.note('Signed out.');
}

/** Lets the user pick one of this folder's other sessions. */
async function pickSession(
  { conversation, console, setup, signal }: CommandContext,
  message: string,
): Promise<string | undefined> {
  const all = await conversation.catalog.list();
  const items = all.filter(({ sessionId }) => sessionId !== conversation.session.id);
  if (items.length === 0) throw new Failure('invalid_input', 'This folder has no other session.');

  const now = setup.services.clock.now();
  const describe = ({ sessionId, title, updatedAt }: SessionInfo): { label: string } => {
    const age = updatedAt ? ` (${ago(now - Date.parse(updatedAt))})` : '';

    return { label: label(title ?? sessionId, 60) + age };
  };

  return (await pickFrom(console.asker, { message, items }, describe, signal))?.sessionId;
}

function ago(ms: number): string {
  const unit = UNITS.find((each) => ms >= each.ms);

  return unit ? `${count(Math.floor(ms / unit.ms), unit.name)} ago` : 'just now';
}

const KEYS: readonly CommandHint[] = [
  { name: 'Enter', description: 'Send; during a turn, steer it' },
  { name: 'Ctrl-J', description: 'Start another line; so do Shift-Enter, Alt-Enter and \\ Enter' },
  { name: '@', description: 'Find a file to attach; @a.ts:10-20 takes those lines' },
  { name: 'Tab', description: 'Complete a /command or an @file' },
  { name: 'Shift-Tab', description: 'Go to the next mode' },
  { name: 'Up, Down', description: 'Recall earlier prompts' },
  { name: 'Ctrl-R', description: 'Search earlier prompts' },
  { name: 'y, n, r', description: 'Allow a request, reject it, or reject it and say why' },
  { name: 'Ctrl-C, Esc', description: 'Stop the turn' },
  { name: 'Esc Esc', description: 'Go back to before an earlier prompt' },
  { name: 'Ctrl-D', description: 'Leave the chat' },
];

const NAME_COLUMNS = 12;

function renderHelp(
  commands: readonly CommandHint[],
  hasKeys: boolean,
  { width, paint }: Look,
): string[] {
  const section = (title: string, entries: readonly CommandHint[], prefix = ''): string[] => [
    paint('bold', title),
    ...entries.flatMap(({ name, description }) => {
      const term = paint('cyan', label(prefix + name).padEnd(NAME_COLUMNS));

      return width < NAME_COLUMNS * 3
        ? hang('', `${term}\n${label(description)}`, width)
        : hang(`  ${term} `, label(description), width);
    }),
  ];

  return [
    ...section('Commands', commands, '/'),
    ...(hasKeys ? ['', ...section('Keys', KEYS)] : []),
  ];
}
