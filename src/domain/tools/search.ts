import * as z from 'zod';
import { Failure, isFailure } from '../base/failure.js';
import { KIB } from '../base/limits.js';
import type { PathTest } from '../permissions/access.js';
import { REPLACEMENT_CHARACTER } from '../workspace/line-endings.js';
import { displayPath } from '../workspace/paths.js';
import { pathArgument, reading } from './file-calls.js';
import { Hits } from './search-hits.js';
import {
  describeSearch,
  fileNames,
  gather,
  ignoredNote,
  isEmpty,
  listing,
  openScope,
  type SearchScope,
  withNotes,
} from './search-scope.js';
import { defineTool, type ToolContext } from './tool.js';

/** The last part of a glob, if it is one that every kind of glob reads alike: `*.{ts,js}`, say. */
const SIMPLE_NAMES = /^(?:[^!{(]*\/)?(\*?[\w.-]+(?:\{[\w.-]+(?:,[\w.-]+)+\})?)$/;

const MOST_CONTEXT_LINES = 100;
const SAMPLE_BYTES = 64 * KIB;
const MOST_SECRETS_NAMED = 10;
const ANY_SECRETS_LEFT_OUT = 'Any files that hold secrets were left out.';
const NOT_UTF8 = `${REPLACEMENT_CHARACTER} may stand for bytes that are not UTF-8. read_file takes an encoding.`;
const FIRST_MATCH_ONLY =
  'A long line is cut after its first match, and may hold more. To see each, run grep -o.';
const USE_LITERAL = 'To find the text as it is typed, set literal.';

const SearchInput = z.object({
  pattern: z.string().min(1),
  path: pathArgument.optional().describe('Folder or file'),
  glob: z.string().optional().describe('Such as *.ts'),
  context: z.int().min(0).optional().describe('Lines around a match'),
  files_only: z.boolean().optional(),
  literal: z.boolean().optional(),
  include_ignored: z.boolean().optional(),
});

type SearchInput = z.infer<typeof SearchInput>;

function escaped(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
}

/** For an empty result: how a pattern that is valid may still not mean what was meant. */
function patternNote({ pattern, literal }: SearchInput): string {
  if (literal) return '';
  if (/\w\\\|\w/.test(pattern)) return 'Here \\| is a plain bar. For alternatives, write |.';

  const looksLikeCode =
    !pattern.includes('\\') && /\w[([]|\$[\w{(]|\w ?\+[ +=]| [*?] /.test(pattern);

  return looksLikeCode ? `The pattern is a regular expression. ${USE_LITERAL}` : '';
}

function withRemedy(error: unknown): never {
  if (!isFailure(error, 'invalid_input')) throw error;

  throw new Failure('invalid_input', `${Failure.from(error).message}\n${USE_LITERAL}`);
}

/** For an empty result: whether there was nothing that the pattern could have matched. */
async function scopeNote(
  scope: SearchScope,
  { glob }: SearchInput,
  context: ToolContext,
): Promise<string> {
  if (!scope.isFolder) {
    const start = await scope.disk.readDocument(scope.path, SAMPLE_BYTES);
    const isText = !start?.text.includes('\0') && !start?.text.includes(REPLACEMENT_CHARACTER);
    if (!isText) return 'It was searched as UTF-8, which it is not. read_file takes an encoding.';
  }

  const ignored = await ignoredNote(scope, context);
  if (ignored !== '' || !glob) return ignored;

  return (await isEmpty(scope, context))
    ? 'No file fits the glob, and symlinks are not followed. Write one such as *.{ts,js} or src/**.'
    : '';
}

/** Names the secret files whether or not they match, since that would tell what they hold. */
async function secretsNote(
  scope: SearchScope,
  isSecret: PathTest,
  context: ToolContext,
): Promise<string> {
  const { names, total } = await fileNames(scope, isSecret, MOST_SECRETS_NAMED, context);
  if (total === 0) return '';

  const listed = names.join(', ') + (total > names.length ? ', and more' : '');

  return `Left out, since they may hold secrets: ${listed}. If you need one, give it as the path, which asks the user.`;
}

async function search(path: string, input: SearchInput, context: ToolContext): Promise<string> {
  const { limits, workspace, fileRules, redactor } = context;
  const { glob, files_only: filesOnly, include_ignored: includeIgnored } = input;
  const scope = await openScope(path, { glob, includeIgnored }, context);

  // A file that is named has been asked about.
  const isSecret = scope.isFolder ? await fileRules.secretsBelow(scope.path) : undefined;
  const includes = (file: string): boolean => scope.includes(file) && !isSecret?.(file);

  const query = {
    pattern: input.literal ? escaped(input.pattern) : input.pattern,
    path: scope.path,
    names: SIMPLE_NAMES.exec(glob ?? '')?.[1],
    // A secret that starts in what is shown can only be known if all of it is there.
    lineCharacters: limits.searchLineCharacters + redactor.longest + 1,
    context: filesOnly ? 0 : Math.min(input.context ?? 0, MOST_CONTEXT_LINES),
    firstOnly: filesOnly,
    includeIgnored: scope.includeIgnored,
    includeBinary: true,
  };

  const most = filesOnly ? limits.foundFiles : limits.searchMatches;
  const layout = { around: query.context, hasHeadings: query.context > 0 || !scope.isFolder };
  const hits = new Hits(includes, most, layout, context);
  const found = gather((signal) => scope.disk.search(query, signal), hits, most, context);
  const isWhole = await found.catch(withRemedy);
  const names = hits.files.sorted().map((file) => displayPath(workspace.cwd, file.path));

  const { text, note } = filesOnly
    ? listing({ names, total: hits.files.total, isWhole }, limits.readBytes)
    : hits.listing(isWhole);

  const binaries = hits.binariesNote();
  const notes = [
    note,
    binaries,
    hits.hasLongLine && !filesOnly ? FIRST_MATCH_ONLY : '',
    text.includes(REPLACEMENT_CHARACTER) ? NOT_UTF8 : '',
  ];

  // A search that ended early does not wait for a walk of the whole tree.
  if (isSecret)
    notes.push(isWhole ? await secretsNote(scope, isSecret, context) : ANY_SECRETS_LEFT_OUT);
  if (hits.total > 0) return withNotes(text, notes);

  notes.push(await scopeNote(scope, input, context));

  return binaries
    ? withNotes('No lines to show.', notes)
    : withNotes('No matches.', [...notes, patternNote(input)]);
}

export const searchTool = defineTool({
  name: 'search',
  description:
    'Search saved files for a regular expression (ripgrep syntax; (?i) ignores case). Skips ignored files.',
  kind: 'search',
  parallel: true,
  input: SearchInput,

  worksIn: ({ disk }) => disk !== undefined,
  describe: (input, workspace) => describeSearch('Search for', input, workspace),

  action: (input, context) =>
    reading(input.path, context, async (path) => ({ content: await search(path, input, context) })),
});
