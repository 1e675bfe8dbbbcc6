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
export const PLACEHOLDER = /\$ARGUMENTS(?:\[(\d+)\])?|\$(\d)(?![.,]?\d)|\$\{CLAUDE_SKILL_DIR\}/g;

/** Claude Code runs these as it expands a prompt. */
export const INLINE_COMMAND = /(?<!\S)!`[^`\n]+`/;

/** A quote counts only around a whole argument, so an apostrophe is a letter. */
const ARGUMENT = /(?:"([^"]*)"|'([^']*)'|“([^“”]*)”)(?!\S)|\S+/g;

const NOT_RUN =
  'Nothing written as !`command` above has been run. Run those whose output you need.';

/** The prompt that a file stands for. It is filled in once, so the arguments stay text. */
export function expandPrompt({ body, fields, path }: PromptFile, args?: string): string {
  const given = [...(args ?? '').matchAll(ARGUMENT)];
  const unused = new Set(given);

  // Newer files count from `$0`, which without a hint is more likely to be a shell's.
  const first = fields.has('argument-hint') && /\$0(?![.,]?\d)/.test(body) ? 0 : 1;

  const filled = body.replace(PLACEHOLDER, (written, index?: string, digit?: string) => {
    if (written.startsWith('${')) return parentOf(path);

    if (written === '$ARGUMENTS') {
      unused.clear();

      return args ?? written;
    }

    const argument = given[index === undefined ? Number(digit) - first : Number(index)];
    if (!argument) return written;

    unused.delete(argument);

    return argument[1] ?? argument[2] ?? argument[3] ?? argument[0];
  });

  const rest = unused.size === given.length ? args : [...unused].map(([text]) => text).join(' ');

  return [filled, rest, INLINE_COMMAND.test(body) && NOT_RUN].filter(Boolean).join('\n\n');
}
