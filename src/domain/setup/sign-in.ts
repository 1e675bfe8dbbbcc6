import type { ClockPort } from '../../ports/clock.js';
import type { Configuration, Provider } from '../../ports/configuration.js';
import type { ModelPort } from '../../ports/model.js';
import type { SetupPort, SignIn } from '../../ports/setup.js';
import { withDeadline } from '../base/async.js';
import { Failure, messageOf } from '../base/failure.js';
import { Redactor } from '../base/text/redactor.js';
import { hasCredential } from './account.js';
import { type AskServer, checkModel } from './check-model.js';
import { formatFindings, hasFailed } from './finding.js';

const LIST_WAIT_MS = 10_000;

/** How signing in asks for what it was not given, and tells how it goes. */
export interface SignInDialog {
  provider(
    known: Awaited<ReturnType<SetupPort['providers']>>,
  ): Promise<Pick<SignIn, 'providerId' | 'api' | 'baseUrl'>>;

  /** Undefined keeps the key that the provider has, or goes without one. */
  key(provider: Provider): Promise<string | undefined>;

  /** `offered` is a failure if the server could not be asked. */
  model(provider: Provider, offered: readonly string[] | Failure): Promise<string>;

  saveDespiteFailure(): Promise<boolean>;

  tell(text: string): void;
}

interface SignInServices {
  readonly setup: SetupPort;
  readonly askServer: AskServer;
  readonly clock: ClockPort;
  readonly dialog: SignInDialog;
  readonly signal: AbortSignal;
  readonly modelsOf: (configuration: Configuration) => ModelPort;
}

interface SignInRequest extends Partial<SignIn> {
  /** Whether to try the model before saving. */
  readonly check: boolean;
}

/** A key as it was pasted, without the blanks and quotes that came along. */
function cleanKey(pasted: string): string {
  const key = pasted.trim().replace(/^(["'])(.*)\1$/, '$2');
  if (/^[!-~]+$/.test(key)) return key;

  throw new Failure(
    'invalid_input',
    'That is no key: a key is one word of plain letters, digits and signs. Copy it again.',
  );
}

/** The provider as it would be after signing in. */
async function providerAfter(setup: SetupPort, choice: SignIn): Promise<Provider> {
  const { providers } = await setup.preview(choice);
  const provider = providers.find(({ id }) => id === choice.providerId);
  if (!provider) throw new Failure('invalid_input', `"${choice.providerId}" is no known provider.`);

  return provider;
}

/** The models to choose from: what a server of the user's own has, else the vendor's default. */
async function modelsOnOffer(
  provider: Provider,
  { askServer, clock, signal }: SignInServices,
): Promise<readonly string[] | Failure> {
  const { isSelfHosted, defaultModel, baseUrl } = provider;
  if (!isSelfHosted) return defaultModel === undefined ? [] : [defaultModel];

  const failure = (): Failure => new Failure('timeout', 'no answer in time');
  const deadline = { clock, signal, ms: LIST_WAIT_MS, failure };

  try {
    return (await withDeadline(deadline, (inner) => askServer(provider, inner))).names;
  } catch (error) {
    return new Failure(
      'model_unavailable',
      `Could not list the models at ${baseUrl} (${messageOf(error)}). Check that the server is running there, and its key.`,
    );
  }
}

async function complete(request: SignInRequest, services: SignInServices): Promise<SignIn> {
  const { setup, dialog } = services;
  const { providerId, api, baseUrl } = request;
  const target =
    providerId === undefined
      ? await dialog.provider(await setup.providers())
      : { providerId, api, baseUrl };

  const current = await providerAfter(setup, target);

  if (current.apiKeyCommand !== undefined && request.apiKey !== undefined) {
    throw new Failure(
      'invalid_input',
      `${current.id} takes its key from ${current.keySource}. To store one, remove that from config.json first.`,
    );
  }

  // A token from this shell is no reason not to ask, since an editor is seldom started from it.
  const takesNoKey =
    current.apiKeyCommand !== undefined ||
    current.headerKeySource === `providers.${current.id}.headers`;
  const typed = request.apiKey ?? (takesNoKey ? undefined : await dialog.key(current));

  // A key or address from this shell is stored too, since an editor is seldom started from it.
  const apiKey = typed === undefined ? current.apiKey : cleanKey(typed);
  const keyed = { ...target, baseUrl: current.baseUrl, apiKey };
  const provider = await providerAfter(setup, keyed);

  if (provider.needsKey && !hasCredential(provider)) {
    throw new Failure(
      'invalid_input',
      `${provider.id} needs a key. Type or pipe it when signing in.`,
    );
  }

  if (request.model !== undefined) return { ...keyed, model: request.model };

  const offered = await modelsOnOffer(provider, services);

  return { ...keyed, model: await dialog.model(provider, offered) };
}

async function mayBeSaved(choice: SignIn, services: SignInServices): Promise<boolean> {
  const { setup, dialog, modelsOf } = services;
  const configuration = await setup.preview(choice);

  dialog.tell('Trying the model with one small request…');
  const findings = await checkModel({
    ...services,
    configuration,
    models: modelsOf(configuration),
  });
  dialog.tell(formatFindings(findings, new Redactor(configuration.secrets)));

  return !hasFailed(findings) || dialog.saveDespiteFailure();
}

/** Sets up one provider and makes its model the default. Resolves to whether that was saved. */
export async function signIn(request: SignInRequest, services: SignInServices): Promise<boolean> {
  const { setup, dialog } = services;
  const choice = await complete(request, services);

  if (request.check && !(await mayBeSaved(choice, services))) return false;

  for (const name of await setup.save(choice)) {
    dialog.tell(`${name} is set here, and beats what was saved. Unset it to use the saved value.`);
  }

  dialog.tell(`Saved. New sessions use ${choice.providerId}/${choice.model ?? ''}.`);

  return true;
}
