import * as z from 'zod';
import { Failure } from '../failure.js';
import { keepEndings, withoutMark } from '../files/line-endings.js';
import { displayPath, resolvePath } from '../workspace/paths.js';
import { describeFile, pathArgument } from './path-argument.js';
import { defineTool } from './tool.js';

/** Models see every file with LF and no byte-order mark. A CR that they write is meant. */
function inFormOf(before: string, content: string): string {
  return content.includes('\r') ? withoutMark(content) : keepEndings(before, withoutMark(content));
}

export const writeFileTool = defineTool({
  name: 'write_file',
  description:
    'Create a file, with its folders, or replace all of it. Prefer edit_file for changes.',
  kind: 'edit',
  input: z.object({ path: pathArgument.min(1), content: z.string() }),

  describe: ({ path }, { cwd }) => describeFile('Write', cwd, path),

  async run(input, context) {
    if (input.path.endsWith('/')) {
      throw new Failure('invalid_input', `${input.path} names a folder. Name a file in it.`);
    }

    const { changeFile } = await import('../files/change-file.js');
    const path = resolvePath(context.workspace.cwd, input.path);
    const name = displayPath(context.workspace.cwd, path);
    const content = input.content.toWellFormed();

    return changeFile(
      {
        path,
        merges: false,
        revise: (before) => ({
          text: before === undefined ? content : inFormOf(before, content),
          summary: `Wrote ${name}.`,
        }),
      },
      context,
    );
  },
});
