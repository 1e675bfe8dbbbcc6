import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { AuthMethod } from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import { withDeadline } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { quoteWord } from '../../domain/base/text/format.js';
import type { ClockPort } from '../../ports/clock.js';
import type { AgentConnection } from '../agent/agent-connection.js';
import type { Launch } from '../agent/agent-process.js';
import { CLIENT_LIMITS } from '../limits.js';
import { label } from '../view/layout.js';
import { type Asker, pickFrom } from './asker.js';

const RELOAD_METHOD = 'reload';

const OlderTerminalMethod = z.object({
  'terminal-auth': z.object({
    command: z.string(),
    args: z.array(z.string()).default([]),
    env: z.record(z.string(), z.string()).default({}),
  }),
});

/** What a sign-in needs of a console. */
export interface SignInConsole {
  readonly asker?: Asker;
  /** Whether there is a terminal, which `handOver` can hand to another program. */
  readonly isInteractive: boolean;

  handOver<T>(work: () => Promise<T>): Promise<T>;
}

/** Follows one of the agent's ways to sign in. False if none was chosen. */
export async function signIn(
  connection: AgentConnection,
  console: SignInConsole,
  signal: AbortSignal,
): Promise<boolean> {
  const method = await chooseMethod(connection, console, signal);
  if (!method) return false;

  const program = programOf(method, connection);

  if (program) await console.handOver(() => runOnTerminal(program, signal));

  // Berth goes on with its stand-in model until it is told to look at what the program stored.
  const methodId = program
    ? connection.authMethods.find(({ id }) => id === RELOAD_METHOD)?.id
    : method.id;
  if (methodId !== undefined) await connection.request('authenticate', { methodId });

  return true;
}

/** Without a terminal, an agent's only method is taken unasked. */
async function chooseMethod(
  connection: AgentConnection,
  { asker, isInteractive }: SignInConsole,
  signal: AbortSignal,
): Promise<AuthMethod | undefined> {
  const items = connection.authMethods.filter(
    (each) => isInteractive || !programOf(each, connection),
  );
  if (items.length === 0)
    throw new Failure('unsupported', `${connection.name} offers no sign-in here.`);
  if (!isInteractive && connection.authMethods.length === 1) return items[0];
  if (!asker) return undefined;

  return pickFrom(
    asker,
    { message: 'How do you want to sign in?', items },
    ({ name, description }) => ({ label: label(name), hint: label(description ?? '') }),
    signal,
  );
}

/** The program that a method wants run on the terminal, if it is that kind of method. */
function programOf(method: AuthMethod, { launch }: AgentConnection): Launch | undefined {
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

/** Signs in to an agent, or fails with the way to do so. */
export async function requireSignIn(
  connection: AgentConnection,
  asker: Asker | undefined,
  clock: ClockPort,
  signal: AbortSignal,
): Promise<void> {
  const console: SignInConsole = {
    asker,
    isInteractive: Boolean(asker),
    handOver: (work) => work(),
  };
  const follow = (live: AbortSignal): Promise<boolean> => signIn(connection, console, live);

  // A method may wait for a browser that nobody is at.
  const ms = CLIENT_LIMITS.unattendedSignInSeconds * 1000;
  const failure = (): Failure => new Failure('timeout', 'The sign-in was not completed in time.');
  let problem = 'No way to sign in was chosen.';

  try {
    const signingIn = asker ? follow(signal) : withDeadline({ clock, ms, signal, failure }, follow);
    if (await signingIn) return;
  } catch (error) {
    problem = messageOf(error);
  }

  const names = connection.authMethods.map(({ name }) => name).join(', ');
  const advice = names && `\nTo sign in, run again in a terminal. It offers: ${names}.`;

  throw new Failure('auth_required', problem + (asker ? '' : advice));
}
