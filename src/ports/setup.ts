import type { Configuration, Provider, ProviderApi } from './configuration.js';

/** What signing in to one provider changes. Whatever is left out stays as it is. */
export interface SignIn {
  readonly providerId: string;
  readonly api?: ProviderApi;
  readonly baseUrl?: string;
  readonly apiKey?: string;
  /** Without the provider's id. It becomes the model of new sessions. */
  readonly model?: string;
}

/** Changes the user's configuration and stored keys. Changes that are made at once are all kept. */
export interface SetupPort {
  /** The presets and the configured providers, each with a name for people. */
  providers(): Promise<readonly (Provider & { readonly name: string })[]>;

  /** The configuration that saving would give if no variable overrode it. Changes nothing. */
  preview(signIn: SignIn): Promise<Configuration>;

  /** Keeps the rest of the file. Returns the variables that override what was saved. */
  save(signIn: SignIn): Promise<readonly string[]>;

  /** Removes one provider's stored key, or all. Returns the providers that had one. */
  removeKeys(providerId?: string): Promise<readonly string[]>;
}
