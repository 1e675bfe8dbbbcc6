import * as z from 'zod';
import { Failure } from '../base/failure.js';
import { parseFileUri } from '../workspace/file-uri.js';
import { ambiguousName, mayBeMisspelt, meantPaths } from '../workspace/meant-path.js';
import { displayPath, parentOf, resolvePath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';
import type { FileEdit } from './change-file.js';
import type { Action, CallDescription, ToolContext, ToolResult } from './tool.js';

const HOME = /^(?:~|\$HOME|\$\{HOME\}|%USERPROFILE%|\$env:USERPROFILE)(?=[\\/]|$)/;

export const pathArgument = z.string();

/** The absolute path that a tool's argument names. It may start at `~`, or be a `file:` URI. */
export function pathFrom(
  given: string | undefined,
  { cwd, userHome }: Pick<Workspace, 'cwd' | 'userHome'>,
): string {
  if (given === undefined) return resolvePath(cwd);

  const isUri = /^file:\//i.test(given);
  if (!isUri && !HOME.test(given)) return resolvePath(cwd, given);

  const path = isUri
    ? parseFileUri(given, cwd)?.path
    : userHome && resolvePath(userHome, given.replace(HOME, '.'));
  if (path) return path;

  throw new Failure('invalid_input', `It is not known where ${given} is. Give an absolute path.`);
}

/** The card of a call that works on one file. */
export function describeFile(
  verb: string,
  workspace: Workspace,
  given: string,
  line?: number,
): CallDescription {
  const path = pathFrom(given, workspace);

  return {
    title: `${verb} ${displayPath(workspace.cwd, path)}`,
    locations: [line ? { path, line } : { path }],
  };
}

/** `@src/a.ts` is how a user mentions `src/a.ts`, if that exists and `@src` does not. */
async function withoutMention(given: string, workspace: Workspace): Promise<string> {
  const { disk } = workspace;
  const path = pathFrom(given, workspace);
  if (!disk || !/^@./.test(given)) return path;

  const [first] = given.split(/[\\/]/, 1);
  if (await disk.kindOf(pathFrom(first, workspace))) return path;

  const bare = pathFrom(given.slice(1), workspace);
  const [meant = bare] = await meantPaths(bare, workspace);

  return (await disk.kindOf(meant)) ? bare : path;
}

/** Which files look alike tells something of a folder, so it takes the right to read there. */
function refusal(path: string, candidates: readonly string[], context: ToolContext): Action<never> {
  return {
    accesses: [{ type: 'read', path }],

    async run() {
      const shown: string[] = [];

      for (const each of candidates) {
        if (!(await context.fileRules.hiddenBelow(parentOf(each)))(each)) shown.push(each);
      }

      throw ambiguousName(path, shown, context.workspace.cwd);
    },
  };
}

/** Finds the file that is meant before anything is judged, so that rules meet its true name. */
function onMeantPath<Result>(
  given = '.',
  context: ToolContext,
  actionOn: (path: string) => Action<Result>,
): Action<Result> {
  const { workspace } = context;
  const literal = pathFrom(given, workspace);
  if (!given.startsWith('@') && !mayBeMisspelt(literal, workspace.cwd)) return actionOn(literal);

  return {
    accesses: [],
    checksMasksItself: true,
    handsOn: true,

    async run() {
      const path = await withoutMention(given, workspace);
      const candidates = await meantPaths(path, workspace);
      const [meant = path] = candidates;

      return context.perform(
        candidates.length > 1 ? refusal(path, candidates, context) : actionOn(meant),
      );
    },
  };
}

/** The action of a call that only reads a file or a folder. `run` gets the absolute path. */
export function reading<Result = ToolResult>(
  given: string | undefined,
  context: ToolContext,
  run: (path: string) => Promise<Result>,
): Action<Result> {
  return onMeantPath(given, context, (named) => {
    const path = context.outputs.ownPath(named);

    return {
      accesses: [{ type: 'read', path }],
      run: () => context.outputs.fetch(path).then(() => run(path)),
    };
  });
}

/**
 * The action of a call that changes one file. The code for that is loaded at its first use. `edit`
 * gets the absolute path, and the name to show.
 */
export function editing(
  given: string,
  context: ToolContext,
  edit: (path: string, name: string) => FileEdit | Promise<FileEdit>,
): Action {
  return onMeantPath(given, context, (path) => ({
    accesses: [{ type: 'edit', path }],
    checksMasksItself: true,

    async prepare() {
      const { prepareChange } = await import('./change-file.js');
      const name = displayPath(context.workspace.cwd, path);

      return prepareChange(path, await edit(path, name), context);
    },
  }));
}
