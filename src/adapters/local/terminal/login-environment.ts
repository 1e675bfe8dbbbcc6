import { secretValues } from '../../../domain/permissions/secrets.js';
import { PRIVATE_VARIABLES } from '../../../domain/setup/presets.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Configuration, Environment } from '../../../ports/configuration.js';
import type { VariablesPort } from '../../../ports/variables.js';
import { foldCase, variable } from '../config/home.js';
import { storeSecrets } from '../config/store-setting.js';
import { SHORTEST_KEY, withoutKeys } from '../config/secrets.js';

/** All that a desktop puts on the `PATH` of the programs that it starts. */
const SYSTEM_FOLDER = /^(?:\/usr(?:\/local)?|\/snap)?\/(?:s?bin|games)$/;

type Settings = Pick<Configuration, 'childEnvironment' | 'limits' | 'keys' | 'commandEnv'>;

/** A `PATH` that someone chose keeps its lead. A bare one takes the order of the user's shell. */
function withLoginPath({ PATH: own }: Environment, { PATH: login }: Environment): Environment {
  if (!login) return {};

  const [mine, theirs] = [own ? own.split(':') : [], login.split(':')];
  const isBare = mine.every((folder) => SYSTEM_FOLDER.test(folder));

  return { PATH: [...new Set(isBare ? [...theirs, ...mine] : [...mine, ...theirs])].join(':') };
}

function only(environment: Environment, isWanted: (name: string) => boolean): Environment {
  return Object.fromEntries(
    Object.entries(environment).filter(([name, value]) => value !== undefined && isWanted(name)),
  );
}

/** The user's shell. Starting it is slow, so it is asked once. */
export class LoginShell {
  private reading?: Promise<Environment>;

  constructor(
    private readonly settings: Settings,
    private readonly clock: ClockPort,
  ) {}

  /** Empty if they cannot be read. */
  exports(): Promise<Environment> {
    return (this.reading ??= this.read().catch(() => {
      // The shell did not even start, which may be different next time.
      this.reading = undefined;

      return {};
    }));
  }

  private async read(): Promise<Environment> {
    if (process.platform === 'win32') return {};

    const { childEnvironment, limits } = this.settings;
    const { loginExports } = await import('./login-shell.js');

    return loginExports(childEnvironment, this.clock, limits.loginShellSeconds * 1000);
  }
}

interface LoginEnvironmentOptions {
  readonly shell: Pick<LoginShell, 'exports'>;
  readonly configuration: Settings;
  /** What Berth was started with, provider keys included. By default, it had none. */
  readonly environment?: Environment;
  /** Is given the secrets among the shell's exports, before anyone gets those. */
  readonly mask?: (secrets: readonly string[]) => void;
}

/** Gives what the user's shell has, although the editor was started from a desktop. */
export class LoginEnvironment implements VariablesPort {
  private sorted?: {
    readonly exported: Environment;
    readonly all: Environment;
    readonly keyless: Environment;
  };

  constructor(private readonly options: LoginEnvironmentOptions) {}

  async all(): Promise<Environment> {
    return (await this.read()).all;
  }

  async forPrograms(): Promise<Environment> {
    return (await this.read()).keyless;
  }

  async forCommands(): Promise<Environment> {
    const { all, keyless } = await this.read();
    const passed = new Set(this.options.configuration.commandEnv?.map(foldCase));

    return { ...only(all, (name) => passed.has(foldCase(name))), ...keyless };
  }

  async withheld(): Promise<readonly string[]> {
    const [all, given] = await Promise.all([this.all(), this.forCommands()]);

    return Object.keys(only(all, (name) => !Object.hasOwn(given, name)));
  }

  private async read(): Promise<Record<'all' | 'keyless', Environment>> {
    const exported = await this.options.shell.exports();
    if (this.sorted?.exported !== exported) this.sorted = { exported, ...this.sort(exported) };

    return this.sorted;
  }

  private sort(exported: Environment): Record<'all' | 'keyless', Environment> {
    const { configuration, environment = {}, mask } = this.options;
    const { childEnvironment, keys: { variables = PRIVATE_VARIABLES, values = [] } = {} } =
      configuration;

    const own = only({ ...environment, ...childEnvironment }, () => true);
    const added = only(exported, (name) => !Object.hasOwn(own, name));
    const path = withLoginPath(own, exported);

    const newKeys = variables
      .flatMap((name) => variable(exported, name) ?? [])
      .filter(({ length }) => length >= SHORTEST_KEY);
    const keys = { variables, values: [...values, ...newKeys] };

    // Also those that Berth's own variables beat, since an editor's terminal may have them.
    mask?.([
      ...newKeys,
      ...storeSecrets(exported).values,
      ...secretValues(withoutKeys(exported, keys)),
    ]);

    return {
      all: { ...added, ...own, ...path },
      keyless: { ...withoutKeys({ ...added, ...childEnvironment }, keys), ...path },
    };
  }
}
