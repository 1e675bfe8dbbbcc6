import * as z from 'zod';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { MASK, type Redactor } from '../base/text/redactor.js';
import { wouldGarble } from '../workspace/file-failures.js';
import { hasNotebookName } from '../workspace/file-type.js';
import type { replaceText } from '../workspace/replace-text.js';
import { fileNotFound, isLossy } from '../workspace/view-file.js';
import { describeFile, editing, pathArgument } from './file-calls.js';
import { defineTool } from './tool.js';

function maskIsNoText(name: string): Failure {
  return new Failure(
    'masked_text',
    `${name} was not changed: ${MASK} is not in the file, but stands for a secret that you are not shown. Edit only the text around it, or ask the user to change it.`,
  );
}

/** The text without its secrets, and with every line still at its number. */
function maskedInPlace(text: string, redactor: Redactor): string {
  let result = '';
  let done = 0;

  for (const [start, end] of redactor.find(text)) {
    const secret = text.slice(start, end);

    result += text.slice(done, start) + redactor.text(secret) + secret.replace(/[^\r\n]/g, '');
    done = end;
  }

  return result + text.slice(done);
}

/** A notebook is edited in its cells, as it is read. */
async function replacerFor(path: string, limits: Limits): Promise<typeof replaceText> {
  if (!hasNotebookName(path)) return (await import('../workspace/replace-text.js')).replaceText;

  const { replaceInNotebook } = await import('../workspace/edit-notebook.js');

  return (...args) => replaceInNotebook(...args, limits.notebookOutputCharacters);
}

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

  describe: ({ path }, workspace) => describeFile('Edit', workspace, path),

  action(input, context) {
    if (input.old_text === input.new_text) {
      throw new Failure(
        'invalid_input',
        'old_text and new_text are the same, so nothing would change.',
      );
    }

    const { workspace, redactor, limits } = context;
    const [oldText, newText] = [input.old_text.toWellFormed(), input.new_text.toWellFormed()];

    const replacement = {
      oldText,
      newText,
      all: input.replace_all ?? false,
      maxLength: limits.editBytes,
      mask: (text: string) => maskedInPlace(text, redactor),
    };

    return editing(input.path, context, async (path, name) => {
      const { checkNothingElided } = await import('../workspace/elision.js');
      const replace = await replacerFor(path, limits);

      checkNothingElided(name, oldText, newText);

      return {
        merges: true,

        async revise(before, file) {
          if (before === undefined) throw await fileNotFound(path, workspace);

          const seeksMask = oldText.includes(MASK) && !before.includes(MASK);
          if (seeksMask && redactor.find(before).length > 0) throw maskIsNoText(name);

          const isAscii = /^\p{ASCII}*$/u.test(oldText + newText);
          if (!isAscii && (await isLossy(file, before, workspace, limits))) throw wouldGarble(name);

          const { text, count, remark } = replace(name, before, replacement);
          const places = count > 1 ? ` in ${count} places` : '';

          return { text, summary: `Edited ${name}${places}.${remark}` };
        },
      };
    });
  },
});
