import { codeList } from '../../base/text/format.js';
import { isMeantAsFile, referencesIn } from '../../base/text/references.js';
import type { SetupFile } from '../../setup/setup-files.js';
import { parentOf } from '../../workspace/paths.js';

export type PromptKind = 'command' | 'skill' | 'agent';

/** A Markdown command, a skill or a subagent's definition. */
export interface PromptFile {
  readonly kind: PromptKind;
  readonly name: string;
  readonly description: string;
  readonly hint?: string;
  readonly body: string;
  readonly path: string;
  /** Its front matter, by key in lower case. */
  readonly fields: ReadonlyMap<string, string>;
  /** Whether it is the user's own, and not a repository's. */
  readonly isUsers: boolean;
  /** Whether the model may pick it by itself. */
  readonly isForModel: boolean;
  /** Whether it is a slash command. */
  readonly isForUser: boolean;
}

type Template = Pick<PromptFile, 'kind' | 'fields' | 'body'>;

/** A folder that may hold such files. */
export interface PromptFolder {
  readonly kind: PromptKind;
  readonly folder: string;
  /** The repository that its files must stay within. Absent for the user's own. */
  readonly repository?: string;
}

/** Something in such a folder. */
export interface Found extends SetupFile {
  /** Absent unless it is in use. */
  readonly file?: PromptFile;
  /** What the user is told without asking. */
  readonly warnings?: readonly string[];
}

export function filesIn(found: readonly Found[]): PromptFile[] {
  return found.flatMap(({ file }) => file ?? []);
}

/** The same, with a further clause for `/doctor` and perhaps a warning. */
export function remarked(found: Found, remark: string, warning?: string): Found {
  return {
    ...found,
    note: found.note === undefined ? remark : `${found.note}; ${remark}`,
    warnings: [...(found.warnings ?? []), ...(warning === undefined ? [] : [warning])],
  };
}

/** `$10` and `$1.50` are prices, whatever is given. */
const PLACEHOLDER = /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?![.,]?\d)|\$\{CLAUDE_SKILL_DIR\}/g;

const CODE = /(`+)[^]*?\1/g;
const HINTED_ARGUMENT = /\[[^[\]]*\]|<[^<>]*>/g;

/** Claude Code runs these as it expands a prompt. */
export const INLINE_COMMAND = /(?<!\S)!`[^`\n]+`/;

/** A quote counts only around a whole argument, so an apostrophe is a letter. */
const ARGUMENT = /(?:"([^"]*)"|'([^']*)'|“([^“”]*)”)(?!\S)|\S+/g;

const NOT_RUN =
  'Nothing written as !`command` above has been run. Run those whose output you need.';

const MOST_NAMED = 40;

/** The model reads these itself, so that a project's file gets no way round the rules for reading. */
function noteOnReferences({ kind, body }: Template, filled: string): string | undefined {
  if (referencesIn(body).length === 0) return undefined;

  // A skill is a manual, in which most such words are packages and decorators.
  const names = referencesIn(filled).filter((name) => kind === 'command' || isMeantAsFile(name));
  if (names.length === 0) return undefined;

  return `Nothing written as @path above is attached. Before you begin, use read_file on each of these that is a file or folder: ${codeList(names, MOST_NAMED)}.`;
}

function placeholdersIn(text: string): string[] {
  return [...new Set(text.match(PLACEHOLDER))].filter((each) => !each.startsWith('${'));
}

/** The digit that stands for the first argument. Undefined if none does. */
function firstDigit({ kind, fields, body }: Template): number | undefined {
  const hint = fields.get('argument-hint');

  // Most skills are manuals, in which `$1` is part of an example.
  if (hint === undefined) return kind === 'command' ? 1 : undefined;

  // Newer files count from `$0`. It may also be a price or a shell's, so all else must agree.
  const fromZero = [...hint.matchAll(HINTED_ARGUMENT)].map((_, index) => `$${index}`);
  const agrees = fromZero.length > 1 && placeholdersIn(body).join() === fromZero.join();

  return agrees && placeholdersIn(body.replace(CODE, '')).includes('$0') ? 0 : 1;
}

export function takesArguments(file: Template): boolean {
  const usesFirst = firstDigit(file) !== undefined && placeholdersIn(file.body).includes('$1');

  return usesFirst || file.body.includes('$ARGUMENTS');
}

/** The prompt that a file stands for. It is filled in once, so the arguments stay text. */
export function expandPrompt(file: PromptFile, args?: string): string {
  const { body, path } = file;
  const given = [...(args ?? '').matchAll(ARGUMENT)];
  const unused = new Set(given);
  const first = firstDigit(file);

  const filled = body.replace(PLACEHOLDER, (written, index?: string, digit?: string) => {
    if (written.startsWith('${')) return parentOf(path);

    if (written === '$ARGUMENTS') {
      unused.clear();

      return args ?? written;
    }

    const byDigit = first === undefined ? undefined : given[Number(digit) - first];
    const argument = index === undefined ? byDigit : given[Number(index)];
    if (!argument) return written;

    unused.delete(argument);

    return argument[1] ?? argument[2] ?? argument[3] ?? argument[0];
  });

  const rest = unused.size === given.length ? args : [...unused].map(([text]) => text).join(' ');

  const notes = [INLINE_COMMAND.test(body) && NOT_RUN, noteOnReferences(file, filled)];

  return [filled, rest, ...notes].filter(Boolean).join('\n\n');
}
