import { Failure, messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { checkReach, type RepositoryReader } from '../../permissions/repository-file.js';
import { notUtf8 } from '../../workspace/file-failures.js';
import { resolvePath } from '../../workspace/paths.js';
import { readFrontMatter } from './front-matter.js';
import type { PromptFile, Shelf } from './prompt-file.js';

export interface ShelfReading {
  readonly files: readonly PromptFile[];
  readonly problems: readonly string[];
}

export interface ShelfOptions extends RepositoryReader {
  readonly limits: Limits;
}

const MARKDOWN = /\.md$/i;
const SKILL_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.:-]{0,63}$/u;
const HINT_CHARACTERS = 100;

function refuse(problem: string): never {
  throw new Failure('invalid_input', problem);
}

/** A name that can be typed after a slash. */
function typable(name: string): string {
  return name
    .normalize()
    .trim()
    .replace(/[\s\p{Cc}]+/gu, '-');
}

function parse(
  { kind }: Shelf,
  entry: string,
  path: string,
  text: string,
  limits: Limits,
): PromptFile {
  const { fields, body } = readFrontMatter(text);
  const isSkill = kind === 'skill';
  const givenName = fields.get('name') ?? '';
  const firstLine = body
    .split('\n', 1)
    .join()
    .replace(/^#+\s*/, '');
  const description =
    fields.get('description') || (isSkill ? '' : oneLine(firstLine, HINT_CHARACTERS));

  if (isSkill && description === '') refuse('its front matter needs a "description:".');
  if (!isSkill && body === '') refuse('it holds no prompt.');

  const takesArguments = body.includes('$ARGUMENTS');
  const hint = fields.get('argument-hint') || (takesArguments ? 'arguments' : undefined);
  const skillName = SKILL_NAME.test(givenName) ? givenName : entry;

  return {
    kind,
    path,
    body,
    name: typable(isSkill ? skillName : entry.replace(MARKDOWN, '')),
    description: oneLine(description, limits.skillDescriptionCharacters),
    hint: hint && oneLine(hint, HINT_CHARACTERS),
    isForModel: isSkill && !/^(?:true|yes)$/i.test(fields.get('disable-model-invocation') ?? ''),
  };
}

async function readEntry(
  shelf: Shelf,
  entry: string,
  options: ShelfOptions,
): Promise<ShelfReading> {
  const { disk, limits } = options;
  const path = resolvePath(shelf.folder, shelf.kind === 'skill' ? `${entry}/SKILL.md` : entry);

  try {
    const document = await disk.readDocument(path, limits.promptFileBytes);
    if (!document) return { files: [], problems: [] };

    if (shelf.repository !== undefined) await checkReach(path, shelf.repository, options);
    if (document.truncated) refuse(`it is larger than ${limits.promptFileBytes} bytes.`);
    if (document.text.includes('\0')) refuse('it is not a text file.');

    return {
      files: [parse(shelf, entry, path, document.text, limits)],
      problems: document.isLossy ? [notUtf8(path)] : [],
    };
  } catch (error) {
    return { files: [], problems: [`The ${shelf.kind} ${path} was left out: ${messageOf(error)}`] };
  }
}

/** Reads the commands or skills among a folder's entries. A broken one costs only itself. */
export async function readShelf(
  shelf: Shelf,
  entries: readonly string[],
  options: ShelfOptions,
): Promise<ShelfReading> {
  const most = options.limits.promptFilesPerFolder;
  const wanted = entries.filter(
    (entry) => !entry.startsWith('.') && (shelf.kind === 'skill' || MARKDOWN.test(entry)),
  );

  const readings = await Promise.all(
    wanted.slice(0, most).map((entry) => readEntry(shelf, entry, options)),
  );
  const problems = readings.flatMap((reading) => reading.problems);

  if (wanted.length > most) {
    problems.push(`Only the first ${most} entries of ${shelf.folder} were read.`);
  }

  return { files: readings.flatMap((reading) => reading.files), problems };
}
