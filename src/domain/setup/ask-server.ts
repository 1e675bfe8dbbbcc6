import type { Provider } from '../../ports/configuration.js';

/** What a server of the user's own says of itself, whatever the configuration says. */
interface ServerListing {
  readonly names: readonly string[];

  windowOf(name: string): number | undefined;
}

/** Rejects if the server cannot be reached. */
export type AskServer = (provider: Provider, signal: AbortSignal) => Promise<ServerListing>;
