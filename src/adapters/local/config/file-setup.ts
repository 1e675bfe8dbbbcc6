import { applyEdits, type JSONPath, modify } from 'jsonc-parser';
import { Failure } from '../../../domain/base/failure.js';
import { OFFLINE_MODEL, PROVIDER_ID } from '../../../domain/setup/model-name.js';
import { presetOf } from '../../../domain/setup/presets.js';
import { notUtf8 } from '../../../domain/workspace/file-failures.js';
import { REPLACEMENT_CHARACTER } from '../../../domain/workspace/line-endings.js';
import type { Configuration, Environment, Provider } from '../../../ports/configuration.js';
import type { SetupPort, SignIn } from '../../../ports/setup.js';
import { realPathOf } from '../files/real-path.js';
import { withLock } from '../store/kernel-lock.js';
import { inStorage, writePrivateFile } from '../store/private-files.js';
import { assemble } from './assemble.js';
import { baseUrlFor, httpUrl, URL_ADVICE } from './base-url.js';
import { readKeys, removeKeys, writeKeys } from './credentials.js';
import { forgetOffline } from './file-account.js';
import { configFileOf, credentialsFileOf, homeOf, variable } from './home.js';
import { type ParsedFile, type UserSettings, parseUserFile } from './parse-files.js';
import { readSettingsText } from './settings-text.js';

type Setting = readonly [JSONPath, unknown];

/** Refuses what the user typed before it can be mistaken for an error in their file. */
function checkSignIn({ providerId, baseUrl }: SignIn, file: UserSettings): void {
  if (!PROVIDER_ID.test(providerId)) {
    throw new Failure(
      'invalid_input',
      'Name the provider with letters, digits, ".", "_" and "-", and not "builtin".',
    );
  }

  if (baseUrl !== undefined && httpUrl(baseUrl) === undefined) {
    throw new Failure('invalid_input', `The address must be ${URL_ADVICE}.`);
  }

  if (baseUrl === undefined && !presetOf(providerId) && !file.providers?.[providerId]) {
    throw new Failure(
      'invalid_input',
      `"${providerId}" is no known provider. To add it, give its address with --base-url.`,
    );
  }
}

function settingsOf({ providerId, api, baseUrl, model }: SignIn, file: UserSettings): Setting[] {
  const preset = presetOf(providerId);
  const entry = file.providers?.[providerId];
  const url = baseUrl === undefined ? undefined : httpUrl(baseUrl);
  const newUrl = url === (entry?.baseUrl ?? preset?.baseUrl) ? undefined : url;
  const impliedApi = newUrl === undefined || entry?.api ? undefined : preset?.apiElsewhere;

  // Listing a server's model keeps it in the picker after another becomes the default.
  const listsModel = model !== undefined && !preset?.defaultModel && !entry?.models?.[model];

  const settings: Setting[] = [
    [['model'], model === undefined ? undefined : `${providerId}/${model}`],
    [['providers', providerId, 'api'], api ?? impliedApi],
    [['providers', providerId, 'baseUrl'], newUrl],
    [['providers', providerId, 'models', model ?? ''], listsModel ? {} : undefined],
  ];

  return settings.filter(([, value]) => value !== undefined);
}

function withSettings(
  { document }: ParsedFile<UserSettings>,
  settings: readonly Setting[],
): string {
  const formattingOptions = { insertSpaces: !/^\t/m.test(document.text), tabSize: 2 };
  const start = document.root ? document.text : `${document.text.trimEnd()}\n{}\n`.trimStart();

  return settings.reduce(
    (text, [path, value]) => applyEdits(text, modify(text, path, value, { formattingOptions })),
    start,
  );
}

/** Edits config.json, keeping its comments, and credentials.json. */
export class FileSetup implements SetupPort {
  private readonly home: string;

  constructor(private readonly environment: Environment) {
    this.home = homeOf(environment);
  }

  async providers(): Promise<readonly (Provider & { readonly name: string })[]> {
    // A default model that is wrong must not stand in the way: signing in is how to mend it.
    const environment = { ...this.environment, BERTH_MODEL: OFFLINE_MODEL };
    const { providers } = assemble({
      environment,
      storedKeys: await readKeys(this.home),
      user: await this.read(),
    });

    return providers.map((provider) => ({
      ...provider,
      name: presetOf(provider.id)?.name ?? provider.id,
    }));
  }

  async preview(signIn: SignIn): Promise<Configuration> {
    const user = await this.edited(signIn);
    const unset = this.overriders(signIn, user.value).map((name) => [name, undefined] as const);
    const environment = {
      ...this.environment,
      ...Object.fromEntries(unset),
      BERTH_MODEL: signIn.model === undefined ? OFFLINE_MODEL : undefined,
    };

    return assemble({ environment, storedKeys: await this.keysAfter(signIn), user });
  }

  async save(signIn: SignIn): Promise<readonly string[]> {
    checkSignIn(signIn, (await this.read()).value);

    // One lock serves for both files, so that a provider's address and its key stay a pair.
    return withLock(credentialsFileOf(this.home), () => this.write(signIn));
  }

  async removeKeys(providerId?: string): Promise<readonly string[]> {
    if (providerId === undefined) await forgetOffline(this.home);

    return removeKeys(this.home, providerId);
  }

  private async write(signIn: SignIn): Promise<readonly string[]> {
    const { document, value } = await this.edited(signIn);
    const { file, text } = document;

    if (signIn.apiKey !== undefined) await writeKeys(this.home, await this.keysAfter(signIn));

    // The file may be a link into the user's dotfiles.
    await inStorage(`change ${file}`, async () =>
      writePrivateFile(await realPathOf(file), text, true),
    );
    await forgetOffline(this.home);

    return this.overriders(signIn, value);
  }

  private async read(): Promise<ParsedFile<UserSettings>> {
    const file = configFileOf(this.home);

    return parseUserFile(file, (await readSettingsText(file)) ?? '');
  }

  private async edited(signIn: SignIn): Promise<ParsedFile<UserSettings>> {
    const before = await this.read();
    const { file, text } = before.document;

    // Saving it again would destroy the characters that could not be read.
    if (text.includes(REPLACEMENT_CHARACTER)) throw new Failure('configuration', notUtf8(file));
    checkSignIn(signIn, before.value);

    return parseUserFile(file, withSettings(before, settingsOf(signIn, before.value)));
  }

  private async keysAfter({ providerId, apiKey }: SignIn): Promise<ReadonlyMap<string, string>> {
    const keys = await readKeys(this.home);

    return apiKey === undefined ? keys : keys.set(providerId, apiKey);
  }

  private overriders({ providerId, baseUrl, apiKey, model }: SignIn, file: UserSettings): string[] {
    const preset = presetOf(providerId);
    const keyVariable = file.providers?.[providerId]?.apiKeyEnv ?? preset?.keyVariable;

    const isOther = (name: string, value: string): boolean => {
      const override = variable(this.environment, name) ?? value;
      if (name !== preset?.baseUrlVariable) return override !== value;

      const tidy = (url: string): string => baseUrlFor(preset.api, httpUrl(url) ?? url, preset);

      return tidy(override) !== tidy(value);
    };

    const saved = [
      ['BERTH_MODEL', model === undefined ? undefined : `${providerId}/${model}`],
      [preset?.isSecondary ? undefined : preset?.baseUrlVariable, baseUrl],
      [keyVariable, apiKey],
    ] as const;

    return saved.flatMap(([name, value]) => (name && value && isOther(name, value) ? [name] : []));
  }
}
