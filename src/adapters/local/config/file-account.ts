import { readFile, rm } from 'node:fs/promises';
import { accountStatusOf, requireModel, setupDigest } from '../../../domain/setup/account.js';
import { OFFLINE_MODEL } from '../../../domain/setup/model-name.js';
import type { AccountPort, AccountStatus } from '../../../ports/account.js';
import type { ConfigurationPort, Environment } from '../../../ports/configuration.js';
import { inStorage, writePrivateFile } from '../store/private-files.js';
import { removeKeys } from './credentials.js';
import { copyOf, homeOf, offlineFileOf, variable } from './home.js';

const OFFLINE_NOTE = `Editors get ${OFFLINE_MODEL} until this set-up of models works or changes:`;

/** Takes back an editor's choice of the offline model. */
export function forgetOffline(home: string): Promise<void> {
  const path = offlineFileOf(home);

  return inStorage(`remove ${path}`, () => rm(path, { force: true }));
}

/** One client's sign-in: its environment, and the keys and the offline choice in Berth's home. */
export class FileAccount implements AccountPort {
  private readonly variables: Record<string, string | undefined>;
  private readonly given: Environment;
  private readonly home: string;

  private constructor(
    private readonly configuration: ConfigurationPort,
    environment: Environment,
  ) {
    this.given = copyOf(environment);
    this.variables = copyOf(environment);
    this.home = homeOf(environment);
  }

  /** Takes up a stored choice of the offline model, since Zed starts a new process after it. */
  static async open(
    configuration: ConfigurationPort,
    environment: Environment,
  ): Promise<FileAccount> {
    const account = new FileAccount(configuration, environment);

    // Usually there is none. A home that cannot be used is reported by the first request that needs it.
    await account.recallOffline().catch(() => undefined);

    return account;
  }

  /** For this client's sessions. It is always the same object, which signing in and out changes. */
  get environment(): Environment {
    return this.variables;
  }

  async status(): Promise<AccountStatus> {
    try {
      return accountStatusOf(await this.configuration.load(this.variables));
    } catch {
      return { state: 'unknown', providers: [] };
    }
  }

  /** A real model that works takes over from an earlier `useOffline`. */
  async refresh(): Promise<void> {
    requireModel(await this.configuration.load(this.given));

    this.resetVariables();
  }

  async useOffline(): Promise<void> {
    const setup = await this.unusableSetup();

    if (setup === undefined) {
      this.variables.BERTH_MODEL = OFFLINE_MODEL;
      return;
    }

    const path = offlineFileOf(this.home);
    const text = `${OFFLINE_NOTE} ${setup}\n`;

    this.variables.BERTH_FALLBACK = setup;
    if (this.sharesChoice)
      await inStorage(`write ${path}`, () => writePrivateFile(path, text, true));
  }

  async logout(): Promise<void> {
    this.resetVariables();
    await removeKeys(this.home);
    await forgetOffline(this.home);
  }

  /** Whoever sets the variable, as `berth run` does, neither reads nor stores the choice. */
  private get sharesChoice(): boolean {
    return variable(this.given, 'BERTH_FALLBACK') === undefined;
  }

  private async recallOffline(): Promise<void> {
    if (!this.sharesChoice) return;

    const choice = await readFile(offlineFileOf(this.home), 'utf8');
    const setup = await this.unusableSetup();

    if (setup === undefined) await forgetOffline(this.home);
    else if (choice.includes(setup)) this.variables.BERTH_FALLBACK = setup;
  }

  /** The digest of the set-up, unless that gives a model. */
  private async unusableSetup(): Promise<string | undefined> {
    const setup = await this.configuration.load(this.given);

    return accountStatusOf(setup).state === 'unauthenticated' ? setupDigest(setup) : undefined;
  }

  private resetVariables(): void {
    this.variables.BERTH_MODEL = this.given.BERTH_MODEL;
    this.variables.BERTH_FALLBACK = this.given.BERTH_FALLBACK;
  }
}
