import { Failure, messageOf } from '../../base/failure.js';
import type { Limits } from '../../base/limits.js';
import { oneLine } from '../../base/text/cut.js';
import { codeList } from '../../base/text/format.js';
import {
  type RepositoryCheck,
  repositoryCheck,
  type RepositoryReader,
} from '../../permissions/repository-file.js';
import { notUtf8 } from '../../workspace/file-failures.js';
import { resolvePath } from '../../workspace/paths.js';
import { readFrontMatter } from './front-matter.js';
import {
  type Found,
  INLINE_COMMAND,
  type PromptFile,
  type PromptFolder,
  remarked,
  takesArguments,
} from './prompt-file.js';

export interface PromptFolderOptions extends RepositoryReader {
  readonly limits: Limits;
}

/** The names that lead to something from the folder. */
type Entry = readonly string[];

const MARKDOWN = /\.md$/i;
const GIVEN_NAME = /^[\p{L}\p{N}][\p{L}\p{N}_.:-]{0,63}$/u;
const HINT_CHARACTERS = 100;
const DEEPEST_ENTRY = 4;
const NOUNS = { command: 'command', skill: 'skill', agent: 'subagent' };

/** What Claude Code obeys in front matter, and Berth does not. */
const IGNORED_KEYS = {
  command: ['model', 'context', 'agent', 'hooks'],
  skill: ['model', 'context', 'agent', 'hooks'],
  agent: ['hooks', 'mcpServers', 'memory', 'isolation', 'maxTurns', 'background'],
};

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
  { kind, repository }: PromptFolder,
  entry: Entry,
  path: string,
  text: string,
  limits: Limits,
): PromptFile {
  const { fields, body } = readFrontMatter(text);
  if (kind === 'agent' && fields.size === 0) refuse('it has no front matter.');
  if (body === '' && (kind !== 'skill' || !fields.get('description')))
    refuse('it holds no prompt.');

  const firstLine = oneLine(
    body
      .split('\n', 1)
      .join()
      .replace(/^#+\s*/, ''),
    HINT_CHARACTERS,
  );
  const description = [fields.get('description') || firstLine, fields.get('when_to_use') ?? ''];

  const hint =
    fields.get('argument-hint') ||
    (takesArguments({ kind, fields, body }) ? 'arguments' : undefined);

  const givenName = fields.get('name') ?? '';
  const ownName = GIVEN_NAME.test(givenName) ? givenName : (entry.at(-1) ?? '');

  return {
    kind,
    path,
    body,
    fields,
    name: typable((kind === 'command' ? entry.join(':') : ownName).replace(MARKDOWN, '')),
    description: oneLine(description.join(' '), limits.skillDescriptionCharacters),
    hint: hint && oneLine(hint, HINT_CHARACTERS),
    isUsers: repository === undefined,
    isForModel: !/^(?:true|yes)$/i.test(fields.get('disable-model-invocation') ?? ''),
    isForUser: kind === 'command' || !/^(?:false|no)$/i.test(fields.get('user-invocable') ?? ''),
  };
}

/** The file, with what of it has no effect. */
function inUse(file: PromptFile, isLossy = false): Found {
  const { kind, path, fields, body } = file;
  const ignored = IGNORED_KEYS[kind].filter((key) => fields.has(key.toLowerCase()));
  const isPrompt = kind !== 'agent';

  const remarks = [
    isPrompt && fields.has('allowed-tools') && '`allowed-tools` grants nothing',
    isPrompt && INLINE_COMMAND.test(body) && 'its `!` commands are left to the model to run',
    ignored.length > 0 && `not in use: ${codeList(ignored, ignored.length)}`,
  ].filter(Boolean);

  const note = remarks.join('; ') || undefined;
  const found = { kind, path, file, note, warnings: isLossy ? [notUtf8(path)] : [] };
  if (kind === 'command' || fields.get('description')) return found;

  const lack = 'has no "description:", so its first line stands for one';

  return remarked(found, `it ${lack}`, `The ${NOUNS[kind]} ${path} ${lack}.`);
}

/** Reads one folder of commands, skills or subagents. A broken file costs only itself. */
export class PromptFolderReader {
  private checking: Promise<RepositoryCheck> | undefined;

  constructor(
    private readonly source: PromptFolder,
    private readonly options: PromptFolderOptions,
  ) {}

  /** Level by level, so that the bound spares what lies nearest the top. */
  async read(names: readonly string[]): Promise<Found[]> {
    const { kind, folder } = this.source;
    const most = this.options.limits.promptFilesPerFolder;
    const found: Found[] = [];
    let level: Entry[] = names.map((name) => [name]);
    let room = most;

    await this.check(folder);

    while (level.length > 0 && room >= 0) {
      const visits = await Promise.all(level.slice(0, room).map((entry) => this.visit(entry)));

      found.push(...visits.flatMap((visit) => ('path' in visit ? visit : [])));
      room -= level.length;
      level = visits.flatMap((visit) => ('path' in visit ? [] : visit));
    }

    if (room >= 0) return found;

    const warnings = [`Only the first ${most} entries of ${folder} were read.`];

    return [...found, { kind, path: folder, unused: `all beyond ${most} entries`, warnings }];
  }

  /** What an entry is, or else the entries in it. */
  private async visit(entry: Entry): Promise<Found | Entry[]> {
    const { kind, folder } = this.source;
    const name = entry.at(-1) ?? '';
    const path = resolvePath(folder, `./${entry.join('/')}`);
    const file = kind === 'skill' ? resolvePath(path, 'SKILL.md') : path;
    const passedOver = (unused: string): Found => ({ kind, path, unused });

    if (name.startsWith('.') || name === 'node_modules') return passedOver('its name hides it');
    if (kind === 'agent' && /^readme\.md$/i.test(name)) return passedOver('it is no subagent');

    const found =
      (kind === 'skill' || MARKDOWN.test(name)) &&
      (await this.readFile(entry, file).catch((error: unknown) => this.leftOut(file, error)));
    if (found) return found;

    try {
      const entryKind = await this.options.disk.kindOf(path);
      if (entryKind === undefined) refuse('it is a link to something that does not exist.');

      if (entryKind !== 'folder') {
        return passedOver(
          kind === 'skill' ? 'a skill is a folder with a `SKILL.md`' : 'it is no `.md` file',
        );
      }

      if (entry.length === DEEPEST_ENTRY) return passedOver('it lies too many folders deep');

      await this.check(path);

      return (await this.options.disk.list(path)).map((inner) => [...entry, inner]);
    } catch (error) {
      return this.leftOut(path, error);
    }
  }

  private async readFile(entry: Entry, path: string): Promise<Found | undefined> {
    const { disk, limits } = this.options;
    const document = await disk.readDocument(path, limits.promptFileBytes);
    if (!document) return undefined;

    await this.check(path);
    if (document.truncated) refuse(`it is larger than ${limits.promptFileBytes} bytes.`);
    if (document.text.includes('\0')) refuse('it is not a text file.');

    return inUse(parse(this.source, entry, path, document.text, limits), document.isLossy);
  }

  private async check(path: string): Promise<void> {
    const { repository } = this.source;
    if (repository === undefined) return;

    const check = await (this.checking ??= repositoryCheck(repository, this.options));

    await check(path);
  }

  private leftOut(path: string, error: unknown): Found {
    const { kind } = this.source;
    const unused = messageOf(error);

    return { kind, path, unused, warnings: [`The ${NOUNS[kind]} ${path} was left out: ${unused}`] };
  }
}
