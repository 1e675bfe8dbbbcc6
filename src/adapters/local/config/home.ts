import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import type { Environment } from '../../../ports/configuration.js';

/** A variable's value. One that is blank counts as not set. */
export function variable(environment: Environment, name: string | undefined): string | undefined {
  const value: unknown = name === undefined ? undefined : environment[name];

  // The name may come from a file, and be that of an inherited member such as `toString`.
  return typeof value === 'string' ? value.trim() || undefined : undefined;
}

/** Windows ignores the case of a variable's name. */
export function foldCase(name: string): string {
  return process.platform === 'win32' ? name.toUpperCase() : name;
}

/** A plain copy loses Windows' disregard of case, so this one keeps the usual spelling. */
export function copyOf(environment: Environment): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(environment).map(([name, value]) => [foldCase(name), value]),
  );
}

function namedUserHome(environment: Environment): string | undefined {
  return variable(environment, process.platform === 'win32' ? 'USERPROFILE' : 'HOME');
}

export function userHomeOf(environment: Environment): string {
  return namedUserHome(environment) ?? homedir();
}

/** Whether it says where the user's home is, and leaves Berth's in it. */
export function namesOnlyUserHome(environment: Environment): boolean {
  return namedUserHome(environment) !== undefined && !variable(environment, 'BERTH_HOME');
}

/** No shell has seen a path from an editor's settings. */
function expandTilde(path: string, environment: Environment): string {
  return /^~(?:$|[\\/])/.test(path) ? join(userHomeOf(environment), path.slice(1)) : path;
}

/** Berth's own folder. */
export function homeOf(environment: Environment): string {
  return resolve(expandTilde(variable(environment, 'BERTH_HOME') ?? '~/.berth', environment));
}

/** Claude Code's own folder. */
export function claudeHomeOf(environment: Environment): string {
  const path = variable(environment, 'CLAUDE_CONFIG_DIR') ?? '~/.claude';

  return resolve(expandTilde(path, environment));
}

export function configFileOf(home: string): string {
  return join(home, 'config.json');
}

export function credentialsFileOf(home: string): string {
  return join(home, 'credentials.json');
}

export function offlineFileOf(home: string): string {
  return join(home, 'offline');
}
