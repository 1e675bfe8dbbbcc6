import * as z from 'zod';
import { Failure } from '../base/failure.js';
import { displayPath } from '../workspace/paths.js';
import { pathArgument, reading } from './file-calls.js';
import { describeSearch, gather, listing, openScope } from './search-scope.js';
import { defineTool } from './tool.js';

export const findFilesTool = defineTool({
  name: 'find_files',
  description: 'List files that fit a glob, such as *.md or src/**/*.ts. Skips ignored files.',
  kind: 'search',
  parallel: true,
  input: z.object({ pattern: z.string().min(1), path: pathArgument.optional().describe('Folder') }),

  worksIn: ({ disk }) => disk !== undefined,
  describe: (input, { cwd }) => describeSearch('Find', input, cwd),

  action: ({ pattern, path: given }, context) =>
    reading(given, context, async (path) => {
      const { limits, workspace } = context;
      const scope = await openScope(path, pattern, context);

      if (!scope.isFolder) {
        throw new Failure('invalid_input', `${scope.path} is a file. Give a folder as the path.`);
      }

      const files = await gather<string>(
        {
          most: limits.foundFiles,
          find: (signal) => scope.disk.walk(scope.path, signal),
          keep: (file) => scope.includes(file),
        },
        context,
      );

      const names = files.map((file) => displayPath(workspace.cwd, file)).sort();

      return { content: listing(names, limits.foundFiles, limits.readBytes) || 'No files found.' };
    }),
});
