import { withDeadline } from '../../domain/base/async.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { ClockPort } from '../../ports/clock.js';
import type { AgentLink } from '../agent/agent-link.js';
import type { Asker } from '../ask/asker.js';
import { signIn, type Attendant } from '../ask/sign-in.js';
import { CLIENT_LIMITS } from '../limits.js';

/** Signs in to an agent, or fails with the way to do so. */
export async function requireSignIn(
  link: AgentLink,
  asker: Asker | undefined,
  clock: ClockPort,
  signal: AbortSignal,
): Promise<void> {
  const attendant: Attendant = { asker, isInteractive: Boolean(asker), lend: (work) => work() };
  const follow = (live: AbortSignal): Promise<boolean> => signIn(link, attendant, live);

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

  const names = link.authMethods.map(({ name }) => name).join(', ');
  const advice = names && `\nTo sign in, run again in a terminal. It offers: ${names}.`;

  throw new Failure('auth_required', problem + (asker ? '' : advice));
}
