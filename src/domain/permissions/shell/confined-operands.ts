// The paths that a word of a line may stand for. Undefined always means that they cannot be known.
import { compileGlob } from '../../base/glob.js';
import { resolvePath } from '../../workspace/paths.js';
import type { WorkspaceRules } from '../workspace-rules.js';
import type { ShellWord } from './command-line.js';
import type { PossibleCommands } from './possible-commands.js';

const MOST_TEXTS = 256;
const MOST_PATHS = 4096;
const MOST_VARIABLES = 256;
const DEEPEST_VARIABLE = 4;

/** What it makes is new and lies in the sandbox's own `/tmp`. A template without `XXX` makes it fail. */
export const MKTEMP =
  /\$\(mktemp(?: -[dqu]+| --directory| --suffix[= ][\w.-]+| -p \/tmp| (?:-t |\/tmp\/|\$\{TMPDIR:-\/tmp\}\/)(?=[\w.-]*XXX)[\w.-]+)*\)|`mktemp(?: -d)?`/g;

/** Stands for a number that is only known once the line runs. */
export const SOME_NUMBER = '[0-9]*';

const NUMBER = /\$\$|\$\(date \+%[sYF][%\w-]*\)/g;
const COUNTER = /^\$\(seq(?: \d+){1,3}\)$|\{\d+\.\.\d+\}/g;

/** Unlike `SOME_NUMBER`, a counter has the same values as in an earlier run. */
const COUNTED = '[0123456789]*';

const VARIABLE = /\$(?:(\w+)|\{(\w+)\})/;
const GIVEN = new Map([
  ['TMPDIR', '/tmp'],
  ['HOME', '~'],
  ['PWD', '.'],
  ['RANDOM', SOME_NUMBER],
]);

export const WILDCARD = /[*?[]/;

/** `~+` is the current folder. Only the shell knows where `~-`, `~1` and `~user` lead. */
const TILDE_HERE = /^~(?:\+0?|0)(?=\/|$)/;
const TILDE_ELSEWHERE = /^~[\w.+-]+(?:\/|$)/;

/** A link that the line makes. */
export interface MadeLink {
  readonly path: string;
  readonly target: string | undefined;
  readonly position: number;
}

export class Operands {
  /** Those that are there when the command in question runs. */
  links: MadeLink[] = [];
  private readonly realPaths = new Map<string, string>();
  private readonly values = new Map<string, string[] | undefined>();

  constructor(
    private readonly possible: PossibleCommands,
    private readonly rules: WorkspaceRules,
  ) {}

  /** With variables and braces put in, and wildcards left. */
  textsOf(word: ShellWord, depth = 0): string[] | undefined {
    const texts = this.substitute(word, depth)?.map((text) => text.replace(TILDE_HERE, '.'));

    return texts?.some((text) => TILDE_ELSEWHERE.test(text)) ? undefined : texts;
  }

  private substitute({ value, isLiteral }: ShellWord, depth: number): string[] | undefined {
    if (isLiteral) return [value];

    const texts: string[] = [];
    const open = [
      value
        .replace(MKTEMP, '/tmp/mktemp')
        .replaceAll('${TMPDIR:-/tmp}', '${TMPDIR}')
        .replace(/^\$\(pwd\)/, '.')
        .replace(NUMBER, SOME_NUMBER)
        .replace(COUNTER, COUNTED),
    ];

    for (const text of open) {
      const variable = VARIABLE.exec(text);
      const found = variable ?? /(?<!\$)\{([^{}]*,[^{}]*)\}/.exec(text);
      const parts = variable
        ? this.valuesOf(variable[1] ?? variable[2] ?? '', depth)
        : found?.[1]?.split(',');

      if (!found && !/[$`(]|\{.*\.\./.test(text)) texts.push(text);
      else if (!found || !parts || open.length > MOST_TEXTS) return undefined;
      else open.push(...parts.map((part) => text.replace(found[0], () => part)));
    }

    return texts;
  }

  /** What a text with wildcards matches now, and the text itself. Each keeps a final slash. */
  async expand(text: string, folder: string): Promise<string[] | undefined> {
    const { disk } = this.rules.paths.workspace;
    if (!WILDCARD.test(text)) return [text];
    if (/\*\*|\[[:^!]/.test(text) || text.length > 255) return undefined;

    let found = [''];

    for (const [at, name] of text.split('/').entries()) {
      const fits = WILDCARD.test(name) && compileGlob(name, false);
      const next: string[] = [];

      for (const before of found) {
        const start = at === 0 ? '' : `${before}/`;
        const listed =
          fits && (await disk?.list(await this.locate(start, folder, true)).catch(() => []));
        const matches = (listed || []).filter(
          (each) => fits && fits(each) && (name.startsWith('.') || !each.startsWith('.')),
        );

        if (next.length + matches.length > MOST_PATHS) return undefined;
        next.push(...(fits ? matches : [name]).map((each) => start + each));
      }

      found = next;
    }

    return [...found, text];
  }

  /** The real path. A symlink at its end is followed only if asked, or before a slash. */
  async locate(text: string, folder: string, follows = false): Promise<string> {
    const names = text.split('/');
    let path = text.startsWith('/') ? '/' : folder;

    // Name by name, since `..` leaves the folder that a link leads to.
    for (const [at, name] of names.entries()) {
      path = at === 0 ? this.rules.resolve(path, name) : resolvePath(path, name);
      if (follows || at < names.length - 1) path = await this.real(path);
    }

    return path;
  }

  /** Throws for a link of the line's own whose target cannot be known. */
  async real(path: string): Promise<string> {
    const made = this.links.filter((link) => link.path === path);
    const last = made.at(-1);

    if (last) {
      const isOneOfMany = made.some(
        ({ position, target }) => position === last.position && target !== last.target,
      );
      if (last.target === undefined || isOneOfMany) throw new Error('The link leads anywhere.');

      return last.target;
    }

    // Many files share their folders.
    const real = this.realPaths.get(path) ?? (await this.rules.paths.realOrGiven(path));

    this.realPaths.set(path, real);

    return real;
  }

  private valuesOf(name: string, depth: number): string[] | undefined {
    const key = `${name} ${depth}`;

    if (!this.values.has(key) && this.values.size < MOST_VARIABLES)
      this.values.set(key, this.findValues(name, depth));

    return this.values.get(key);
  }

  /** Every value that the line gives it. One that the shell would split is not followed. */
  private findValues(name: string, depth: number): string[] | undefined {
    const { commands, variables } = this.possible;
    const given = GIVEN.get(name);
    const words = variables.filter((each) => each.name === name).map(({ word }) => word);

    const isRead = commands.some(
      (words) =>
        /^(?:read|mapfile|readarray|getopts|printf)$/.test(words[0]?.value ?? '') &&
        words.slice(1).some(({ value }) => value === name),
    );

    if (isRead || depth > DEEPEST_VARIABLE) return undefined;
    if (words.length === 0) return given ? [given] : undefined;

    const values: string[] = [];

    for (const word of words) {
      const isRecursive = !word?.isLiteral && (word?.value.split('$').length ?? 0) > 4;
      const texts = word && !isRecursive && this.textsOf(word, depth + 1);
      if (!texts || texts.some((text) => /[\s$]/.test(text))) return undefined;

      if (values.push(...texts) > MOST_TEXTS) return undefined;
    }

    return values;
  }
}
