import * as z from 'zod';
import { displayPath, resolvePath } from '../workspace/paths.js';
import type { CallDescription } from './tool.js';

/** Taken as relative paths, these would name a folder `~` or `file:` in the project. */
const HOME_OR_URI = /^~(?:[\\/]|$)|^file:\//;

export const pathArgument = z
  .string()
  .refine(
    (path) => !HOME_OR_URI.test(path),
    'Give an absolute path, or one from the project folder. ~ and file: are not expanded.',
  );

/** The card of a call that works on one file. */
export function describeFile(
  verb: string,
  cwd: string,
  given: string,
  line?: number,
): CallDescription {
  const path = resolvePath(cwd, given);

  return {
    title: `${verb} ${displayPath(cwd, path)}`,
    locations: [line ? { path, line } : { path }],
  };
}
