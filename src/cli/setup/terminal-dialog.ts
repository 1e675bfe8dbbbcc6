import { autocomplete, confirm, isCancel, log, password, select, text } from '@clack/prompts';
import { Failure } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { PROVIDER_ID } from '../../domain/setup/model-name.js';
import type { SignInDialog } from '../../domain/setup/sign-in.js';
import { type Provider, PROVIDER_APIS } from '../../ports/configuration.js';
import type { SignIn } from '../../ports/setup.js';
import { type Prompt, suspendable } from './suspendable.js';

/** No provider can have this id. */
const ANOTHER = '+';

async function answerTo<T>(prompt: Prompt<T>): Promise<Exclude<T, symbol>> {
  const { signal } = new AbortController();
  const answer = await suspendable(prompt, {
    input: process.stdin,
    output: process.stdout,
    signal,
  });
  if (isAnswer(answer)) return answer;

  throw new Failure('cancelled', 'Nothing was saved.');
}

function isAnswer<T>(answer: T): answer is Exclude<T, symbol> {
  return !isCancel(answer);
}

async function ask(message: string, initialValue?: string, pattern = /\S/): Promise<string> {
  const validate = (value = ''): string | undefined =>
    pattern.test(value.trim()) ? undefined : 'That will not do. Type another, or press Ctrl-C.';

  return (
    await answerTo((setting) => text({ ...setting, message, initialValue, validate }))
  ).trim();
}

function hintFor({ isSetUp, isSelfHosted }: Provider): string | undefined {
  if (isSetUp) return 'set up';

  return isSelfHosted ? 'runs on your machine' : undefined;
}

/** Signs in by asking a person. */
export class TerminalDialog implements SignInDialog {
  async provider(known: readonly (Provider & { readonly name: string })[]): Promise<SignIn> {
    const options = [
      ...known.map((entry) => ({ value: entry.id, label: entry.name, hint: hintFor(entry) })),
      { value: ANOTHER, label: 'Another server', hint: 'by its address' },
    ];

    const providerId = await answerTo((setting) =>
      select({ ...setting, message: 'Where does the model run?', options }),
    );
    const provider = known.find(({ id }) => id === providerId);

    if (!provider) return this.newProvider();
    if (!provider.isSelfHosted) return { providerId };

    return { providerId, baseUrl: await ask('Its address', provider.baseUrl) };
  }

  async key({ apiKey, keySource, needsKey }: Provider): Promise<string | undefined> {
    const isOptional = apiKey !== undefined || !needsKey;
    const otherwise =
      apiKey === undefined ? 'if it needs none' : `to store the one from ${keySource}`;

    const key = await answerTo((setting) =>
      password({
        ...setting,
        message: isOptional ? `API key (press Enter ${otherwise})` : 'API key',
        validate: (value = '') =>
          isOptional || value.trim() !== '' ? undefined : 'Paste the key.',
      }),
    );

    return key.trim() === '' ? undefined : key;
  }

  model(provider: Provider, offered: readonly string[] | Failure): Promise<string> {
    if (offered instanceof Failure) {
      log.warn(offered.message);

      return ask('Model', provider.defaultModel);
    }

    if (offered.length === 0) log.warn('The server lists no models. Download or load one first.');
    if (offered.length === 0 || !provider.isSelfHosted) return ask('Model', offered[0]);

    const options = offered.map((id) => ({ value: id, label: oneLine(id, 100) }));

    return answerTo((setting) =>
      autocomplete({
        ...setting,
        message: 'Model',
        options,
        maxItems: 12,
        validate: (value) => (value ? undefined : 'Choose one of these.'),
      }),
    );
  }

  saveDespiteFailure(): Promise<boolean> {
    return answerTo((setting) =>
      confirm({ ...setting, message: 'Save it all the same?', initialValue: false }),
    );
  }

  tell(message: string): void {
    log.message(message);
  }

  private async newProvider(): Promise<SignIn> {
    const providerId = await ask('A name for it, in one word', 'local', PROVIDER_ID);
    const baseUrl = await ask('Its address', 'http://127.0.0.1:8080/v1');
    const options = PROVIDER_APIS.map((value) => ({ value }));

    return {
      providerId,
      baseUrl,
      api: await answerTo((setting) => select({ ...setting, message: 'Its API', options })),
    };
  }
}
