import type { Environment } from '../../ports/configuration.js';
import { isAbsolute, isInside, isWindowsPath } from './paths.js';

/** Berth's own Git runs unconfined, so it must not come from where a confined command can write. */
export async function withPathOutside(
  roots: readonly string[],
  environment: Environment,
  realPathOf: (path: string) => Promise<string>,
): Promise<Environment> {
  const [name, path] = Object.entries(environment).find(([key]) => /^PATH$/i.test(key)) ?? [];
  if (name === undefined || path === undefined) return environment;

  const delimiter = roots.some(isWindowsPath) ? ';' : ':';
  const real = (folder: string): Promise<string> => realPathOf(folder).catch(() => folder);
  const writable = [...roots, ...(await Promise.all(roots.map(real)))];
  const isOutside = (folder: string): boolean => !writable.some((root) => isInside(root, folder));

  const named = path.split(delimiter).filter((folder) => isAbsolute(folder) && isOutside(folder));
  const targets = await Promise.all(named.map(real));
  const kept = named.filter((folder, at) => isOutside(targets[at] ?? folder));

  // An empty `PATH` would stand for the current folder.
  return { ...environment, [name]: kept.join(delimiter) || undefined };
}
