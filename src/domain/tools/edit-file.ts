import * as z from 'zod';
import { Failure } from '../failure.js';
import { fileNotFound } from '../files/view-file.js';
import { displayPath, resolvePath } from '../workspace/paths.js';
import { describeFile, pathArgument } from './path-argument.js';
import { defineTool } from './tool.js';

export const editFileTool = defineTool({
  name: 'edit_file',
  description:
    'Replace old_text with new_text in a file. Copy old_text exactly; it must occur once unless replace_all is set.',
  kind: 'edit',
  input: z.object({
    path: pathArgument.min(1),
    old_text: z.string().min(1, 'It must not be empty. To create a file, use write_file.'),
    new_text: z.string(),
    replace_all: z.boolean().optional(),
  }),

  describe: ({ path }, { cwd }) => describeFile('Edit', cwd, path),

  async run(input, context) {
    if (input.old_text === input.new_text) {
      throw new Failure(
        'invalid_input',
        'old_text and new_text are the same, so nothing would change.',
      );
    }

    const { changeFile } = await import('../files/change-file.js');
    const { checkKeyIsNotSought } = await import('../files/hidden-keys.js');
    const { replaceText } = await import('../files/replace-text.js');

    const path = resolvePath(context.workspace.cwd, input.path);
    const name = displayPath(context.workspace.cwd, path);

    const replacement = {
      oldText: input.old_text.toWellFormed(),
      newText: input.new_text.toWellFormed(),
      all: input.replace_all ?? false,
      maxLength: context.limits.editBytes,
    };

    return changeFile(
      {
        path,
        merges: true,

        async revise(before) {
          if (before === undefined) throw await fileNotFound(path, context.workspace);

          checkKeyIsNotSought(name, before, replacement.oldText, context.redactor);

          const { text, count } = replaceText(name, before, replacement);

          return { text, summary: `Edited ${name}${count > 1 ? ` in ${count} places` : ''}.` };
        },
      },
      context,
    );
  },
});
