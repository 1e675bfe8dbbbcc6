import * as z from 'zod';
import { Failure } from '../base/failure.js';
import { utf8Length } from '../base/text/size.js';
import { wouldGarble } from '../workspace/file-failures.js';
import { hasNotebookName } from '../workspace/file-type.js';
import { keepEndings, withoutMark } from '../workspace/line-endings.js';
import { displayPath, isInside, resolvePath } from '../workspace/paths.js';
import type { TextFile } from '../workspace/text-file.js';
import { isLossy } from '../workspace/view-file.js';
import type { Workspace } from '../workspace/workspace.js';
import { describeFile, editing, pathArgument } from './file-calls.js';
import { defineTool, type Action, type ToolContext } from './tool.js';

export const WrittenFile = z.object({ path: pathArgument.min(1), content: z.string() });

/** Throws if the text of this file may not be replaced by that. */
type Check = (file: TextFile, before: string, after: string) => Promise<void>;

/** Models see every file with LF and no byte-order mark. A CR that they write is meant. */
function inFormOf(before: string, content: string): string {
  return content.includes('\r') ? withoutMark(content) : keepEndings(before, withoutMark(content));
}

/** A mention, an import's alias, a variable or another user's home, in the place of a folder. */
const UNEXPANDED = /^(?:@(?!types[\\/])|~|\$[A-Z{(]|\$env:|%\w+%)[^\\/]*(?=[\\/])/;

/** Refuses to make such a folder. Where it may exist already, gives a remark for the result. */
async function checkFirstFolder(
  given: string,
  path: string,
  { cwd, disk }: Workspace,
): Promise<string> {
  const [first] = UNEXPANDED.exec(given) ?? [];
  if (first === undefined || !isInside(resolvePath(cwd, first), path)) return '';
  if (!disk) return ` ${first} was taken as the literal name of a folder.`;
  if (await disk.kindOf(resolvePath(cwd, first))) return '';

  throw new Failure(
    'invalid_input',
    `Nothing was written: there is no folder ${first}, and such a name is not expanded. Give the real path, or ./${given} to make a folder of that literal name.`,
  );
}

/** Creates a file, or replaces all of it. */
export function writing(
  { path: given, content }: z.infer<typeof WrittenFile>,
  context: ToolContext,
  check?: Check,
): Action {
  if (given.endsWith('/')) {
    throw new Failure('invalid_input', `${given} names a folder. Name a file in it.`);
  }

  const { workspace, limits } = context;
  const wanted = content.toWellFormed();

  async function revised(name: string, before: string, file: TextFile): Promise<string> {
    const text = inFormOf(before, wanted);
    if (text === before) return text;
    if (await isLossy(file, before, workspace, limits)) throw wouldGarble(name);

    await check?.(file, before, text);

    return text;
  }

  return editing(given, context, async (path, name) => {
    const remark = await checkFirstFolder(given, path, workspace);

    return {
      merges: false,
      revise: async (before, file) => ({
        text: before === undefined ? wanted : await revised(name, before, file),
        summary: `Wrote ${name}.${remark}`,
        isWhole: true,
      }),
    };
  });
}

/** What the model can do about a file of which it has not seen this line. */
function remedyFor(
  name: string,
  text: string,
  line: number,
  { redactor, limits }: ToolContext,
): string {
  if (redactor.find(text).length > 0) {
    return 'It holds a secret that you are not shown, so use edit_file on the text around that.';
  }

  if (text.split('\n').some((each) => utf8Length(each) >= limits.readBytes)) {
    return 'A line of it is too long to be shown, so change it with edit_file or a command.';
  }

  const wanted = [
    ...(hasNotebookName(name) ? [' with encoding="raw"'] : []),
    ...(line > 1 ? [` with offset=${line}`] : []),
  ];

  return `Call read_file on it${wanted.join(' and')} first (with a smaller limit if a page is cut), or use edit_file.`;
}

export const writeFileTool = defineTool({
  name: 'write_file',
  description:
    'Create a file, with its folders, or replace one that you have read all of. Prefer edit_file for changes.',
  kind: 'edit',
  input: WrittenFile,

  describe: ({ path }, workspace) => describeFile('Write', workspace, path),

  action: (args, context) =>
    writing(args, context, async (file, before, after) => {
      const { unseenLineOf } = await import('./change-file.js');
      const { checkNothingElided } = await import('../workspace/elision.js');
      const name = displayPath(context.workspace.cwd, file.path);
      const line = unseenLineOf(file, before, context);

      if (line !== undefined) {
        throw new Failure(
          'unseen_text',
          `${name} was not replaced, because you have not seen all of it as it now is. ${remedyFor(name, before, line, context)}`,
        );
      }

      checkNothingElided(name, before, after);
    }),
});
