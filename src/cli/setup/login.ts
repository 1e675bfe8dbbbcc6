import { setupServices } from '../../composition/setup-services.js';
import { Failure } from '../../domain/base/failure.js';
import { signIn } from '../../domain/setup/sign-in.js';
import type { ProviderApi } from '../../ports/configuration.js';
import { PipedDialog, readPipedKey } from './piped-dialog.js';
import { TerminalDialog } from './terminal-dialog.js';

export interface LoginOptions {
  readonly model?: string;
  readonly baseUrl?: string;
  readonly api?: ProviderApi;
  readonly keyStdin?: boolean;
  readonly check: boolean;
}

export async function login(
  providerId: string | undefined,
  options: LoginOptions,
): Promise<boolean> {
  const { keyStdin = false, ...given } = options;

  if (providerId === undefined && (given.baseUrl ?? given.api) !== undefined) {
    throw new Failure(
      'invalid_input',
      'Name the provider too, as in `berth login local --base-url URL`.',
    );
  }

  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !keyStdin;
  const dialog = canAsk ? new TerminalDialog() : new PipedDialog();
  const apiKey = keyStdin ? await readPipedKey() : undefined;

  const services = { ...setupServices(process.env), dialog, signal: new AbortController().signal };
  const isSaved = await signIn({ ...given, providerId, apiKey }, services);

  if (!isSaved) dialog.tell('Nothing was saved. Mend this and try again, or add --no-check.');

  return isSaved;
}
