import * as z from 'zod';
import { Failure } from '../base/failure.js';
import { pathArgument, reading } from './file-calls.js';
import {
  describeSearch,
  fileNames,
  ignoredNote,
  listing,
  openScope,
  withNotes,
} from './search-scope.js';
import { defineTool } from './tool.js';

const WHOLE_NAMES =
  'It must fit a whole file name. For a part, write *name*; for a folder, **/name/**.';

export const findFilesTool = defineTool({
  name: 'find_files',
  description: 'List files that fit a glob, such as *.md or src/**/*.ts. Skips ignored files.',
  kind: 'search',
  parallel: true,
  input: z.object({
    pattern: z.string().min(1),
    path: pathArgument.optional().describe('Folder'),
    include_ignored: z.boolean().optional(),
  }),

  worksIn: ({ disk }) => disk !== undefined,
  describe: (input, workspace) => describeSearch('Find', input, workspace),

  action: ({ pattern, path: given, include_ignored: includeIgnored }, context) =>
    reading(given, context, async (path) => {
      const { limits } = context;
      const scope = await openScope(path, { glob: pattern, includeIgnored }, context);

      if (!scope.isFolder) {
        throw new Failure('invalid_input', `${scope.path} is a file. Give a folder as the path.`);
      }

      const files = await fileNames(scope, () => true, limits.foundFiles, context);
      const { text, note } = listing(files, limits.readBytes);
      if (files.total > 0) return { content: withNotes(text, [note]) };

      const notes = [
        await ignoredNote(scope, context),
        /^[\w/-]+$/.test(pattern) ? WHOLE_NAMES : '',
      ];

      return { content: withNotes('No files found.', notes) };
    }),
});
