import * as z from 'zod';
import { displayPath, resolvePath } from '../workspace/paths.js';
import type { FileEdit } from './change-file.js';
import type { Action, CallDescription, ToolContext, ToolResult } from './tool.js';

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

/** The action of a call that only reads a file or a folder. `run` gets the absolute path. */
export function reading<Result = ToolResult>(
  given: string | undefined,
  { workspace }: ToolContext,
  run: (path: string) => Promise<Result>,
): Action<Result> {
  const path = resolvePath(workspace.cwd, given);

  return { accesses: [{ type: 'read', path }], run: () => run(path) };
}

/** The action of a call that changes one file. The code for that is loaded at its first use. */
export function editing(
  path: string,
  context: ToolContext,
  edit: () => FileEdit | Promise<FileEdit>,
): Action {
  return {
    accesses: [{ type: 'edit', path }],
    checksMasksItself: true,

    async prepare() {
      const { prepareChange } = await import('./change-file.js');

      return prepareChange(path, await edit(), context);
    },
  };
}
