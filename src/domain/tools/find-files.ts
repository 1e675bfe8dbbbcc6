import * as z from 'zod';
import { Failure } from '../base/failure.js';
import { pathArgument, reading } from './file-calls.js';
import { describeSearch, fileNames, listing, openScope } from './search-scope.js';
import { defineTool } from './tool.js';

export const findFilesTool = defineTool({
  name: 'find_files',
  description: 'List files that fit a glob, such as *.md or src/**/*.ts. Skips ignored files.',
  kind: 'search',
  parallel: true,
  input: z.object({ pattern: z.string().min(1), path: pathArgument.optional().describe('Folder') }),

  worksIn: ({ disk }) => disk !== undefined,
  describe: (input, workspace) => describeSearch('Find', input, workspace),

  action: ({ pattern, path: given }, context) =>
    reading(given, context, async (path) => {
      const { limits } = context;
      const scope = await openScope(path, pattern, context);

      if (!scope.isFolder) {
        throw new Failure('invalid_input', `${scope.path} is a file. Give a folder as the path.`);
      }

      const names = await fileNames(scope, () => true, limits.foundFiles, context);

      return { content: listing(names, limits.foundFiles, limits.readBytes) || 'No files found.' };
    }),
});
