import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { AuthMethod } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { AgentLink } from '../agent/agent-link.js';
import type { Launch } from '../agent/launch.js';
import { quoteWord } from '../shell-words.js';
import { label } from '../view/layout.js';
import { pickFrom, type Asker } from './asker.js';

const RELOAD_METHOD = 'reload';

const OlderTerminalMethod = z.object({
  'terminal-auth': z.object({
    command: z.string(),
    args: z.array(z.string()).default([]),
    env: z.record(z.string(), z.string()).default({}),
  }),
});

/** Whom a sign-in can turn to. */
export interface Attendant {
  readonly asker?: Asker;
  /** Whether there is a terminal, which `lend` can hand to another program. */
  readonly isInteractive: boolean;

  lend<T>(work: () => Promise<T>): Promise<T>;
}

/** Follows one of the agent's ways to sign in. False if none was chosen. */
export async function signIn(
  link: AgentLink,
  attendant: Attendant,
  signal: AbortSignal,
): Promise<boolean> {
  const method = await chooseMethod(link, attendant, signal);
  if (!method) return false;

  const program = programOf(method, link);

  if (program) await attendant.lend(() => runOnTerminal(program, signal));

  // Berth goes on with its stand-in model until it is told to look at what the program stored.
  const methodId = program
    ? link.authMethods.find(({ id }) => id === RELOAD_METHOD)?.id
    : method.id;
  if (methodId !== undefined) await authenticate(link, methodId);

  return true;
}

export async function authenticate(link: AgentLink, methodId: string): Promise<void> {
  await link.request('authenticate', { methodId });
}

/** Without a terminal, a method that has no rival is taken unasked. */
async function chooseMethod(
  link: AgentLink,
  { asker, isInteractive }: Attendant,
  signal: AbortSignal,
): Promise<AuthMethod | undefined> {
  const items = link.authMethods.filter((each) => isInteractive || !programOf(each, link));
  if (items.length === 0) throw new Failure('unsupported', `${link.name} offers no sign-in here.`);
  if (!isInteractive && link.authMethods.length === 1) return items[0];
  if (!asker) return undefined;

  return pickFrom(
    asker,
    { message: 'How do you want to sign in?', items },
    ({ name, description }) => ({ label: label(name), hint: label(description ?? '') }),
    signal,
  );
}

/** The program that a method wants run on the terminal, if it is that kind of method. */
function programOf(method: AuthMethod, { launch }: AgentLink): Launch | undefined {
  const older = OlderTerminalMethod.safeParse(method._meta).data?.['terminal-auth'];

  if (older) {
    const environment = { ...launch.environment, ...older.env };

    return { label: method.name, ...older, shell: false, environment };
  }

  if (!('type' in method)) return undefined;

  const { args = [], env } = method;
  const extended = launch.shell
    ? { command: [launch.command, ...args.map(quoteWord)].join(' ') }
    : { args: [...launch.args, ...args] };

  return { ...launch, ...extended, environment: { ...launch.environment, ...env } };
}

async function runOnTerminal(program: Launch, signal: AbortSignal): Promise<void> {
  const { command, args, shell, environment: env } = program;
  const child = spawn(command, args, { shell, env, signal, stdio: 'inherit' });

  await once(child, 'exit').catch((error: unknown) => {
    throw new Failure('sign_in', `The sign-in program could not run: ${messageOf(error)}`);
  });

  if (child.exitCode !== 0) throw new Failure('sign_in', 'The sign-in was not completed.');
}
