import { accountStatusOf, requireModel } from '../../../domain/setup/account.js';
import { OFFLINE_MODEL } from '../../../domain/setup/model-name.js';
import type { AccountPort, AccountStatus } from '../../../ports/account.js';
import type { ConfigurationPort, Environment } from '../../../ports/configuration.js';
import { removeKeys } from './credentials.js';
import { copyOf, homeOf } from './home.js';

/** One client's sign-in: its environment, and the keys in Berth's home. */
export class FileAccount implements AccountPort {
  private readonly variables: Record<string, string | undefined>;
  private readonly ownModel: string | undefined;

  constructor(
    private readonly configuration: ConfigurationPort,
    environment: Environment,
  ) {
    this.variables = copyOf(environment);
    this.ownModel = this.variables.BERTH_MODEL;
  }

  /** For this client's sessions. It is always the same object, which `useOffline` changes. */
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
    requireModel(await this.configuration.load({ ...this.variables, BERTH_MODEL: this.ownModel }));

    this.variables.BERTH_MODEL = this.ownModel;
  }

  useOffline(): Promise<void> {
    this.variables.BERTH_MODEL = OFFLINE_MODEL;

    return Promise.resolve();
  }

  async logout(): Promise<void> {
    this.variables.BERTH_MODEL = this.ownModel;
    await removeKeys(homeOf(this.variables));
  }
}
