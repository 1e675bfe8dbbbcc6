import * as z from 'zod';
import type { SearchMatch } from '../../ports/local-disk.js';
import { gather, listing } from '../files/search-results.js';
import { describeSearch, openScope } from '../files/search-scope.js';
import { displayPath } from '../workspace/paths.js';
import { pathArgument } from './path-argument.js';
import { defineTool } from './tool.js';

/** The last part of a glob, if it is one that every kind of glob reads alike: `*.{ts,js}`, say. */
const SIMPLE_NAMES = /^(?:[^!{(]*\/)?(\*?[\w.-]+(?:\{[\w.-]+(?:,[\w.-]+)+\})?)$/;

function inOrder(a: SearchMatch, b: SearchMatch): number {
  if (a.path === b.path) return a.line - b.line;

  return a.path < b.path ? -1 : 1;
}

export const searchTool = defineTool({
  name: 'search',
  description:
    'Search saved files for a regular expression (ripgrep syntax; (?i) ignores case). Skips ignored files.',
  kind: 'search',
  parallel: true,
  input: z.object({
    pattern: z.string().min(1),
    path: pathArgument.optional().describe('Folder or file'),
    glob: z.string().optional().describe('Such as *.ts'),
  }),

  worksIn: ({ disk }) => disk !== undefined,
  describe: (input, { cwd }) => describeSearch('Search for', input, cwd),

  async run({ pattern, path, glob }, context) {
    const { limits, workspace } = context;
    const scope = await openScope(path, glob, context);

    const query = {
      pattern,
      path: scope.path,
      names: SIMPLE_NAMES.exec(glob ?? '')?.[1],
      lineCharacters: limits.searchLineCharacters,
    };

    const matches = await gather<SearchMatch>(
      {
        most: limits.searchMatches,
        find: (signal) => scope.disk.search(query, signal),
        keep: (match) => scope.includes(match.path),
      },
      context,
    );

    const lines = matches
      .sort(inOrder)
      .map((match) => `${displayPath(workspace.cwd, match.path)}:${match.line}:${match.text}`);

    return { content: listing(lines, limits.searchMatches, limits.readBytes) || 'No matches.' };
  },
});
