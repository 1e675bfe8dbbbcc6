import { setupServices } from '../../composition/setup-services.js';
import { Failure } from '../../domain/base/failure.js';
import { KIB } from '../../domain/base/limits.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { signIn, type SignInDialog } from '../../domain/setup/sign-in.js';
import type { Provider, ProviderApi } from '../../ports/configuration.js';
import { print } from '../output.js';
import { TerminalDialog } from './terminal-dialog.js';

export interface LoginOptions {
  readonly model?: string;
  readonly baseUrl?: string;
  readonly api?: ProviderApi;
  readonly keyStdin?: boolean;
  readonly check: boolean;
}

const LONGEST_KEY = 16 * KIB;

async function readPipedKey(): Promise<string> {
  let text = '';

  for await (const chunk of process.stdin.setEncoding('utf8')) {
    text += String(chunk);
    if (text.length > LONGEST_KEY) {
      throw new Failure('invalid_input', 'That is too long for a key.');
    }
  }

  return text;
}

/** Signs in from a script: it takes what is obvious, and otherwise names the missing flag. */
class PipedDialog implements SignInDialog {
  provider(known: readonly Provider[]): Promise<never> {
    const ids = known.map(({ id }) => id).join(', ');

    return Promise.reject(
      new Failure(
        'invalid_input',
        `Without a terminal, name the provider: \`berth login PROVIDER\`, with one of ${ids}.`,
      ),
    );
  }

  async key({ needsKey, apiKey }: Provider): Promise<string | undefined> {
    if (!needsKey || apiKey !== undefined || process.stdin.isTTY) return undefined;

    const key = await readPipedKey();

    return key.trim() === '' ? undefined : key;
  }

  model({ baseUrl }: Provider, offered: readonly string[] | Failure): Promise<string> {
    if (offered instanceof Failure) return Promise.reject(offered);

    const [first, second] = offered;
    if (first !== undefined && second === undefined) return Promise.resolve(first);

    const has =
      first === undefined ? 'lists no models' : `has ${oneLine(offered.join(', '), 2000)}`;

    return Promise.reject(
      new Failure('invalid_input', `${baseUrl} ${has}. Choose one with --model.`),
    );
  }

  saveDespiteFailure(): Promise<boolean> {
    return Promise.resolve(false);
  }

  tell(text: string): void {
    print(text);
  }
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
