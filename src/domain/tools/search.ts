import * as z from 'zod';
import type { SearchMatch } from '../../ports/local-disk.js';
import type { PathTest } from '../permissions/access.js';
import { REPLACEMENT_CHARACTER } from '../workspace/line-endings.js';
import { displayPath } from '../workspace/paths.js';
import { pathArgument, reading } from './file-calls.js';
import {
  describeSearch,
  fileNames,
  gather,
  listing,
  openScope,
  type SearchScope,
} from './search-scope.js';
import { defineTool, type ToolContext } from './tool.js';

/** The last part of a glob, if it is one that every kind of glob reads alike: `*.{ts,js}`, say. */
const SIMPLE_NAMES = /^(?:[^!{(]*\/)?(\*?[\w.-]+(?:\{[\w.-]+(?:,[\w.-]+)+\})?)$/;

const MOST_SECRETS_NAMED = 10;
const ANY_SECRETS_LEFT_OUT = '\n[Any files that hold secrets were left out.]';

/** How ripgrep ends a line that it has cut. */
const CUT_MARK = / \[\.\.\. [\w ]+]$/;

const NOT_UTF8 = `\n\n[${REPLACEMENT_CHARACTER} may stand for bytes that are not UTF-8. read_file takes an encoding.]`;

/** The cut may have fallen within a secret, which would then no longer be found. */
function shownText({ text }: SearchMatch, { redactor, limits }: ToolContext): string {
  const [mark = ''] = CUT_MARK.exec(text) ?? [];
  if (mark === '' && text.length < limits.searchLineCharacters) return text;

  return redactor.cutText(text.slice(0, text.length - mark.length)) + mark;
}

function inOrder(a: SearchMatch, b: SearchMatch): number {
  if (a.path === b.path) return a.line - b.line;

  return a.path < b.path ? -1 : 1;
}

/** Names the secret files whether or not they match, since that would tell what they hold. */
async function secretsNote(
  scope: SearchScope,
  isSecret: PathTest,
  context: ToolContext,
): Promise<string> {
  const names = await fileNames(scope, isSecret, MOST_SECRETS_NAMED, context);
  if (names.length === 0) return '';

  const listed = names.fill('and more', MOST_SECRETS_NAMED).join(', ');

  return `\n\n[Left out, since they may hold secrets: ${listed}. If you need one, give it as the path, which asks the user.]`;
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
  describe: (input, workspace) => describeSearch('Search for', input, workspace),

  action: ({ pattern, path: given, glob }, context) =>
    reading(given, context, async (path) => {
      const { limits, workspace, fileRules } = context;
      const scope = await openScope(path, glob, context);

      const query = {
        pattern,
        path: scope.path,
        names: SIMPLE_NAMES.exec(glob ?? '')?.[1],
        lineCharacters: limits.searchLineCharacters,
      };

      // A file that is named has been asked about.
      const isSecret = scope.isFolder ? await fileRules.secretsBelow(scope.path) : undefined;

      const matches = await gather(
        (signal) => scope.disk.search(query, signal),
        (match) => scope.includes(match.path) && !isSecret?.(match.path),
        limits.searchMatches,
        context,
      );

      const lines = matches
        .sort(inOrder)
        .map(
          (match) =>
            `${displayPath(workspace.cwd, match.path)}:${match.line}:${shownText(match, context)}`,
        );

      const found = listing(lines, limits.searchMatches, limits.readBytes) || 'No matches.';

      const remark = found.includes(REPLACEMENT_CHARACTER) ? NOT_UTF8 : '';
      if (!isSecret) return { content: found + remark };

      // A search that ended early does not wait for a walk of the whole tree.
      const isWhole = matches.length <= limits.searchMatches;
      const note = isWhole ? await secretsNote(scope, isSecret, context) : ANY_SECRETS_LEFT_OUT;

      return { content: found + remark + note };
    }),
});
