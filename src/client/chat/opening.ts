import { isFailure } from '../../domain/base/failure.js';
import { authenticate, signIn } from '../ask/sign-in.js';
import { hang, label } from '../view/layout.js';
import type { CommandContext } from './chat-commands.js';

const OFFLINE_METHOD = 'offline';

const OFFLINE_NOTICE =
  'No model is set up, so this chat uses builtin/offline, a rule-based stand-in that is no language model. Type /login to set up a provider.';

/** Greets the agent and opens the first session, signing in if that takes it. */
export async function openChat(context: CommandContext): Promise<void> {
  const { conversation, transcript, console, setup, signal } = context;
  const { options, services } = setup;
  const { link } = conversation;

  await conversation.connect();
  if (console.isInteractive) greet(context);

  let mayFallBack =
    options.agent === undefined && options.model === undefined && !services.hasModel;
  let hasSignedIn = false;

  for (;;) {
    try {
      await conversation.openFirst();
      return;
    } catch (error) {
      if (!isFailure(error, 'auth_required') || link.authMethods.length === 0) throw error;

      // Only a person can do better a second time.
      if (hasSignedIn && !console.isInteractive) throw error;

      transcript.note(mayFallBack ? OFFLINE_NOTICE : error.message, 'warning');

      if (mayFallBack) await authenticate(link, OFFLINE_METHOD);
      else if (!(await signIn(link, console, signal))) throw error;

      mayFallBack = false;
      hasSignedIn = true;
    }
  }
}

function greet({ conversation, transcript, console, setup }: CommandContext): void {
  const { paint, width } = console.display;
  const name = paint('bold', label(conversation.link.name));

  transcript.block([
    ...hang('', `${name} in ${label(setup.options.cwd)}`, width),
    ...hang('', '/help for commands, @ to mention a file', width).map((row) => paint('dim', row)),
  ]);
}
