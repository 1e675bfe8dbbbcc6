import type { Limits } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';

/** All that a desktop puts on the `PATH` of the programs that it starts. */
const SYSTEM_FOLDER = /^(?:\/usr(?:\/local)?|\/snap)?\/(?:s?bin|games)$/;

/** A `PATH` that someone chose keeps its lead. A bare one takes the order of the user's shell. */
function merge(own: readonly string[], login: readonly string[]): string {
  const isBare = own.every((folder) => SYSTEM_FOLDER.test(folder));

  return [...new Set(isBare ? [...login, ...own] : [...own, ...login])].join(':');
}

/** Finds the tools that the user's shell finds, although the editor was started from a desktop. */
export class LoginPath {
  private reading?: Promise<Environment>;

  constructor(
    private readonly base: Environment,
    private readonly clock: ClockPort,
    private readonly limits: Limits,
  ) {}

  /** The environment with the login shell's `PATH` added, or as it is if that cannot be read. */
  environment(): Promise<Environment> {
    return (this.reading ??= this.read().catch(() => {
      // The shell did not even start, which may be different next time.
      this.reading = undefined;

      return this.base;
    }));
  }

  private async read(): Promise<Environment> {
    if (process.platform === 'win32') return this.base;

    const { loginFolders } = await import('./login-shell.js');
    const login = await loginFolders(this.base, this.clock, this.limits.loginShellSeconds * 1000);
    if (login.length === 0) return this.base;

    return { ...this.base, PATH: merge(this.base.PATH ? this.base.PATH.split(':') : [], login) };
  }
}
