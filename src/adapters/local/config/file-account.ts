import { rm } from 'node:fs/promises';
import { accountStatusOf, requireModel } from '../../../domain/setup/account.js';
import { OFFLINE_MODEL } from '../../../domain/setup/model-name.js';
import type { AccountPort, AccountStatus } from '../../../ports/account.js';
import type { ConfigurationPort, Environment } from '../../../ports/configuration.js';
import { lookAt } from '../files/disk-errors.js';
import { inStorage, writePrivateFile } from '../store/private-files.js';
import { removeKeys } from './credentials.js';
import { copyOf, homeOf, offlineFileOf, variable } from './home.js';

const OFFLINE_NOTE = `While this file is here and no model is set up, editors get ${OFFLINE_MODEL}.\n`;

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

    // A home that cannot be used is reported by the first request that needs it.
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

  async useOffline({ isStored } = { isStored: true }): Promise<void> {
    if (await this.hasModel()) {
      this.variables.BERTH_MODEL = OFFLINE_MODEL;
      return;
    }

    const path = offlineFileOf(this.home);

    this.variables.BERTH_FALLBACK = 'offline';
    if (isStored && this.sharesChoice) {
      await inStorage(`write ${path}`, () => writePrivateFile(path, OFFLINE_NOTE, true));
    }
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
    if (!this.sharesChoice || !(await lookAt(offlineFileOf(this.home)))) return;

    if (await this.hasModel()) await forgetOffline(this.home);
    else this.variables.BERTH_FALLBACK = 'offline';
  }

  private async hasModel(): Promise<boolean> {
    return accountStatusOf(await this.configuration.load(this.given)).state !== 'unauthenticated';
  }

  private resetVariables(): void {
    this.variables.BERTH_MODEL = this.given.BERTH_MODEL;
    this.variables.BERTH_FALLBACK = this.given.BERTH_FALLBACK;
  }
}
