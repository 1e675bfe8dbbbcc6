import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from '../../../ports/configuration.js';

/** A variable's value. One that is blank counts as not set. */
export function variable(environment: Environment, name: string | undefined): string | undefined {
  const value: unknown = name === undefined ? undefined : environment[name];

  // The name may come from a file, and be that of an inherited member such as `toString`.
  return typeof value === 'string' ? value.trim() || undefined : undefined;
}

/** A plain copy loses Windows' disregard of case, so this one keeps the usual spelling. */
export function copyOf(environment: Environment): Record<string, string | undefined> {
  const entries = Object.entries(environment).map(
    ([name, value]) => [process.platform === 'win32' ? name.toUpperCase() : name, value] as const,
  );

  return Object.fromEntries(entries);
}

export function userHomeOf(environment: Environment): string {
  return variable(environment, process.platform === 'win32' ? 'USERPROFILE' : 'HOME') ?? homedir();
}

/** Berth's own folder. Editors pass `BERTH_HOME` on without a shell, so `~` is expanded here. */
export function homeOf(environment: Environment): string {
  const home = variable(environment, 'BERTH_HOME') ?? '~/.berth';

  return resolve(/^~(?:$|[\\/])/.test(home) ? join(userHomeOf(environment), home.slice(1)) : home);
}

export function configFileOf(home: string): string {
  return join(home, 'config.json');
}

export function credentialsFileOf(home: string): string {
  return join(home, 'credentials.json');
}
