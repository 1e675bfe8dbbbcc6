import { Failure, messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { checkRepositoryFile, type RepositoryReader } from '../../permissions/repository-file.js';
import { notUtf8 } from '../../workspace/file-failures.js';
import { resolvePath } from '../../workspace/paths.js';
import type { PromptFile, PromptFolder } from './prompt-file.js';

// Not a YAML parser: people write `argument-hint: [a] [b]` and `description: Use when: ...`,
// which YAML refuses. Only top-level texts matter here, and nested values are passed over.

interface MarkdownFile {
  /** By key, in lower case. */
  readonly fields: ReadonlyMap<string, string>;
  readonly body: string;
}

const OPENING = /^---\s*$/;
const CLOSING = /^(?:---|\.\.\.)\s*$/;
const FIELD = /^(["']?)([\w.-]+)\1\s*:(.*)$/s;
const CONTINUATION = /^(?:\s|-(?:\s|$)|[\]}]|$)/;
const BLOCK_HEADER = /^[|>][\d+-]*(?:\s+#.*)?$/;
const DOUBLE_QUOTED = /^"((?:[^"\\]|\\.)*)"(.*)$/s;
const SINGLE_QUOTED = /^'((?:[^']|'')*)'(.*)$/s;

function refuse(problem: string): never {
  throw new Failure('invalid_input', problem);
}

function unescape(text: string): string {
  return text.replace(/\\(?:u([\da-f]{4})|(.))/gi, (_, hex?: string, character: string = '') => {
    if (hex) return String.fromCharCode(parseInt(hex, 16));

    return /[nrt]/.test(character) ? ' ' : character;
  });
}

/** Every value ends up on one line, so folded and literal blocks read alike. */
function valueOf(key: string, lines: readonly string[]): string {
  const [first = '', ...rest] = lines.map((line) => line.trim());
  if (BLOCK_HEADER.test(first)) return rest.filter(Boolean).join(' ');

  const text = [first, ...rest].filter(Boolean).join(' ');

  if (/^["']/.test(text)) {
    const isDouble = text.startsWith('"');
    const [, inner, after = ''] = (isDouble ? DOUBLE_QUOTED : SINGLE_QUOTED).exec(text) ?? [];

    if (inner === undefined) refuse(`the quote after "${key}:" is not closed.`);
    if (!/^\s*(?:#|$)/.test(after)) return text;

    return isDouble ? unescape(inner) : inner.replaceAll("''", "'");
  }

  if (
    (text.startsWith('[') && !text.includes(']')) ||
    (text.startsWith('{') && !text.includes('}'))
  ) {
    refuse(`the bracket after "${key}:" is not closed.`);
  }

  return text.replace(/(?:^|\s)#\s.*$/s, '').trim();
}

function fieldsOf(lines: readonly string[], firstLineNumber: number): Map<string, string> {
  const fields = new Map<string, string[]>();
  const indent = /^\s*/.exec(lines.find((line) => line.trim() !== '') ?? '')?.[0] ?? '';
  let current: string[] | undefined;

  for (const [index, indented] of lines.entries()) {
    const line = indented.startsWith(indent) ? indented.slice(indent.length) : indented;
    if (line.startsWith('#') || line.trim() === '') continue;

    const [, , key, value = ''] = FIELD.exec(line) ?? [];

    if (key !== undefined) fields.set(key.toLowerCase(), (current = [value]));
    else if (current && CONTINUATION.test(line)) current.push(line);
    else refuse(`line ${firstLineNumber + index} of its front matter is not "key: value".`);
  }

  return new Map([...fields].map(([key, value]) => [key, valueOf(key, value)]));
}

/** Splits text with LF line endings. Throws `invalid_input` with a clause that names the mistake. */
export function readFrontMatter(text: string): MarkdownFile {
  const lines = text.split('\n');
  const start = lines.findIndex((line) => line.trim() !== '');
  if (!OPENING.test(lines[start]?.trim() ?? '')) return { fields: new Map(), body: text.trim() };

  const opening = lines[start] ?? '';
  const indent = opening.length - opening.trimStart().length;
  const end = lines.findIndex((line, index) => index > start && CLOSING.test(line.slice(indent)));
  if (end < 0) refuse('its front matter has no closing "---" line.');

  return {
    fields: fieldsOf(lines.slice(start + 1, end), start + 2),
    body: lines
      .slice(end + 1)
      .join('\n')
      .trim(),
  };
}

export interface FolderContents {
  readonly files: readonly PromptFile[];
  readonly problems: readonly string[];
}

export interface PromptFolderOptions extends RepositoryReader {
  readonly limits: Limits;
}

const MARKDOWN = /\.md$/i;
const SKILL_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.:-]{0,63}$/u;
const HINT_CHARACTERS = 100;

/** A name that can be typed after a slash. */
function typable(name: string): string {
  return name
    .normalize()
    .trim()
    .replace(/[\s\p{Cc}]+/gu, '-');
}

function parse(
  { kind }: PromptFolder,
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
  source: PromptFolder,
  entry: string,
  options: PromptFolderOptions,
): Promise<FolderContents> {
  const { disk, limits } = options;
  const path = resolvePath(source.folder, source.kind === 'skill' ? `${entry}/SKILL.md` : entry);

  try {
    const document = await disk.readDocument(path, limits.promptFileBytes);
    if (!document) return { files: [], problems: [] };

    if (source.repository !== undefined)
      await checkRepositoryFile(path, source.repository, options);
    if (document.truncated) refuse(`it is larger than ${limits.promptFileBytes} bytes.`);
    if (document.text.includes('\0')) refuse('it is not a text file.');

    return {
      files: [parse(source, entry, path, document.text, limits)],
      problems: document.isLossy ? [notUtf8(path)] : [],
    };
  } catch (error) {
    return {
      files: [],
      problems: [`The ${source.kind} ${path} was left out: ${messageOf(error)}`],
    };
  }
}

/** Reads the commands or skills among a folder's entries. A broken one costs only itself. */
export async function readPromptFolder(
  source: PromptFolder,
  entries: readonly string[],
  options: PromptFolderOptions,
): Promise<FolderContents> {
  const most = options.limits.promptFilesPerFolder;
  const wanted = entries.filter(
    (entry) => !entry.startsWith('.') && (source.kind === 'skill' || MARKDOWN.test(entry)),
  );

  const readings = await Promise.all(
    wanted.slice(0, most).map((entry) => readEntry(source, entry, options)),
  );
  const problems = readings.flatMap((reading) => reading.problems);

  if (wanted.length > most) {
    problems.push(`Only the first ${most} entries of ${source.folder} were read.`);
  }

  return { files: readings.flatMap((reading) => reading.files), problems };
}
