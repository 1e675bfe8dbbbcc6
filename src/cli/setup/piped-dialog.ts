import { Failure } from '../../domain/base/failure.js';
import { KIB } from '../../domain/base/limits.js';
import { oneLine } from '../../domain/base/text/cut.js';
import type { SignInDialog } from '../../domain/setup/sign-in.js';
import type { Provider } from '../../ports/configuration.js';

const LONGEST_KEY = 16 * KIB;

export async function readPipedKey(): Promise<string> {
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
export class PipedDialog implements SignInDialog {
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
    process.stdout.write(`${text}\n`);
  }
}
