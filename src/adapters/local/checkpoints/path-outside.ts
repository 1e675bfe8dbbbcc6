import { delimiter, isAbsolute } from 'node:path';
import { isInside } from '../../../domain/workspace/paths.js';
import type { Environment } from '../../../ports/configuration.js';
import { realPathOf } from '../files/real-path.js';

/** Git runs unconfined, so it must not come from a folder that a confined command can write in. */
export async function withPathOutside(
  roots: readonly string[],
  environment: Environment,
): Promise<Environment> {
  const [name, path] = Object.entries(environment).find(([key]) => /^PATH$/i.test(key)) ?? [];
  if (name === undefined || path === undefined) return environment;

  const real = (folder: string): Promise<string> => realPathOf(folder).catch(() => folder);
  const writable = [...roots, ...(await Promise.all(roots.map(real)))];
  const isOutside = (folder: string): boolean => !writable.some((root) => isInside(root, folder));

  const named = path.split(delimiter).filter((folder) => isAbsolute(folder) && isOutside(folder));
  const targets = await Promise.all(named.map(real));
  const kept = named.filter((folder, at) => isOutside(targets[at] ?? folder));

  // An empty `PATH` would stand for the current folder.
  return { ...environment, [name]: kept.join(delimiter) || undefined };
}
