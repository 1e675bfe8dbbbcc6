import type { Failure } from '../../domain/base/failure.js';
import { DEFAULT_LIMITS } from '../../domain/base/limits.js';
import type { Configuration, ConfigurationPort } from '../../ports/configuration.js';

const DEFAULTS: Configuration = {
  home: '/home/user/.berth',
  userHome: '/home/user',
  claudeHome: '/home/user/.claude',
  model: 'scripted/model',
  providers: [],
  permissions: { allow: [], deny: [] },
  mcpServers: [],
  limits: DEFAULT_LIMITS,
  secrets: [],
  childEnvironment: {},
  warnings: [],
};

/** A configuration that is given rather than read. */
export class MemoryConfiguration implements ConfigurationPort {
  /** While it is set, `load` rejects with it, as for a mistake in the file. */
  failure: Failure | undefined;

  private configuration: Configuration;

  constructor(overrides: Partial<Configuration> = {}) {
    this.configuration = { ...DEFAULTS, ...overrides };
  }

  get value(): Configuration {
    return this.configuration;
  }

  /** As when the user edits the file: only later loads see it. */
  change(overrides: Partial<Configuration>): void {
    this.configuration = { ...this.configuration, ...overrides };
  }

  load(): Promise<Configuration> {
    return this.failure ? Promise.reject(this.failure) : Promise.resolve(this.configuration);
  }
}
