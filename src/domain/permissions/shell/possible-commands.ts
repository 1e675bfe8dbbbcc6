// What a line might run, for deny rules. Every doubt here counts towards a match.
import {
  type CommandLine,
  type FileRedirect,
  parseCommandLine,
  type ShellWord,
  type Variable,
} from './command-line.js';
import { escapes, wrappedAt } from './coverage.js';
import { programOf, RUNNERS, SHELLS, WRAPPER_FOLDER, WRAPPERS } from './programs.js';

type Words = readonly ShellWord[];

const RUNNER_VERB = /^(?:run|exec|x)$/;

/** A runner's own, which only sound like programs. */
const RUNNER_SUBCOMMAND = /^(?:install|rm|unlink|env)$/;

const DEEPEST_SCRIPT = 4;
/** A wrapped command may start at any word. Looking only this far from each keeps that linear. */
export const WRAPPED_WORDS = 64;

/** Every command that a line may run, seen through wrappers and nested shells. */
export class PossibleCommands {
  readonly commands: Words[] = [];
  readonly redirects: FileRedirect[] = [];
  readonly variables: Variable[] = [];
  /** Empty commands, which mark where a wrapper enters a folder and where its command ends. */
  readonly moves = new Map<Words, ShellWord | 'back'>();
  /** False if the line runs something that cannot be known beforehand. */
  isKnown = true;
  private readonly scripts = new Set<string>();

  constructor(line: CommandLine) {
    this.addLine(line, 0);
  }

  /** Whether some command starts with `prefix`, or may once the shell has expanded it. */
  runs(prefix: readonly string[]): 'yes' | 'maybe' | 'no' {
    if (this.commands.some((words) => startsWith(words, prefix, false))) return 'yes';

    const may = !this.isKnown || this.commands.some((words) => startsWith(words, prefix, true));

    return may ? 'maybe' : 'no';
  }

  private addLine(
    { commands, redirects, variables, isUnderstood }: CommandLine,
    depth: number,
  ): void {
    if (!isUnderstood) this.isKnown = false;
    this.variables.push(...variables);

    const positions: number[] = [];

    for (const { words, input } of commands) {
      const program = programOf(words[0]?.value ?? '');
      const isWrapper = WRAPPERS.has(program);

      // A later command may run the same script in another folder.
      if (depth === 0 && this.scripts.size > 0) this.scripts.clear();

      positions.push(this.commands.length);
      this.addCommand(words, input, depth);
      if (isWrapper && words[wrappedAt(words)]?.isLiteral === false) this.isKnown = false;

      this.addArguments(words, lastStartIn(words), input, depth);
    }

    for (const redirect of redirects) {
      const position = positions[redirect.position] ?? this.commands.length;

      this.redirects.push({ ...redirect, position });
    }
  }

  private addCommand(words: Words, input: readonly string[], depth: number): void {
    const [first] = words;
    const program = programOf(first?.value ?? '');

    this.commands.push(words);
    if (!first?.isLiteral && first?.value !== '[') this.isKnown = false;
    if (!SHELLS.has(program)) return;

    const args = words.slice(1);
    const operands = args.filter(({ value }) => !value.startsWith('-'));
    const values = operands.map(({ value }) => value);
    const readsPipe = operands.length === 0 && input.length === 0;

    if (readsPipe || operands[0]?.isLiteral === false) this.isKnown = false;
    for (const script of input) this.addScript(script, depth);

    const takesCode = program === 'eval' || args.some(({ value }) => /^-[a-z]*c/i.test(value));

    for (const script of [...values, values.join(' ')]) {
      if (takesCode) this.addScript(script, depth);
      else this.addPossibleScript(script, depth);
    }
  }

  /** Any argument up to `last` may start a command, or be a script, as in `alias.x=!rm file`. */
  private addArguments(words: Words, last: number, input: readonly string[], depth: number): void {
    const leading = words.slice(0, last + 1);
    const folders = foldersEnteredBy(leading);

    for (const [index, { value, isLiteral }] of leading.entries()) {
      const folder = folders.get(index);

      if (folder) this.addMove(folder);
      if (index === 0 || !isLiteral) continue;

      const script = value.replace(/^[\w.-]+=!?/, '');

      this.addCommand(words.slice(index, index + WRAPPED_WORDS), input, depth);
      if (script !== value || /[\s;&|]/.test(value)) this.addPossibleScript(script, depth);
    }

    for (let left = folders.size; left > 0; left -= 1) this.addMove('back');
  }

  private addMove(move: ShellWord | 'back'): void {
    const mark: Words = [];

    this.commands.push(mark);
    this.moves.set(mark, move);
  }

  /** It may as well be ordinary text, so failing to make sense of it proves nothing. */
  private addPossibleScript(script: string, depth: number): void {
    const { isKnown } = this;

    this.addScript(script, depth);
    if (depth < DEEPEST_SCRIPT) this.isKnown = isKnown;
  }

  private addScript(script: string, depth: number): void {
    if (this.scripts.has(script)) return;
    this.scripts.add(script);

    if (depth < DEEPEST_SCRIPT) this.addLine(parseCommandLine(script), depth + 1);
    else this.isKnown = false;
  }
}

function passesOn(words: Words): boolean {
  const program = programOf(words[0]?.value ?? '');

  return WRAPPERS.has(program) || escapes(words) || /^(?:trap|alias)$/.test(program);
}

/** The last word at which a command that this one runs may start. 0 if it runs none. */
function lastStartIn(words: Words): number {
  if (passesOn(words)) return words.length;
  if (!RUNNERS.has(programOf(words[0]?.value ?? ''))) return 0;

  let hasVerb = false;

  for (const [at, { value }] of words.slice(0, WRAPPED_WORDS).entries()) {
    hasVerb ||= RUNNER_VERB.test(value);

    if (RUNNERS.has(programOf(value)) || RUNNER_VERB.test(value) || /^-|@/.test(value)) continue;
    if (value === 'eval' || (!hasVerb && RUNNER_SUBCOMMAND.test(value))) return at - 1;
    if (passesOn(words.slice(at))) return words.length;

    // What follows an option may be its value.
    if (!/^-[^=]*$/.test(words[at - 1]?.value ?? '')) return at;
  }

  return words.length;
}

/** The folders that the wrappers among these words enter, by the index of the option. */
function foldersEnteredBy(words: Words): Map<number, ShellWord> {
  const folders = new Map<number, ShellWord>();
  let option: RegExp | undefined;

  for (const [at, word] of words.entries()) {
    const attached = option?.exec(word.value)?.[1];
    const folder = attached ? { ...word, value: attached } : words[at + 1];
    const isValue = option && /^-(?:[CDgjuw]|-[a-z-]+)$/.test(words[at - 1]?.value ?? '');
    const isOwnWord = /^-|=/.test(word.value) || RUNNER_VERB.test(word.value);

    if (attached !== undefined && folder) folders.set(at, folder);
    else if (!isOwnWord)
      option = WRAPPER_FOLDER.get(programOf(word.value)) ?? (isValue ? option : undefined);
  }

  return folders;
}

/** `-rf` is also given as `-fr` or `-r -f`. */
function hasOption(args: Words, option: string): boolean {
  const isCluster = (value: string): boolean => /^-[a-z]+$/i.test(value);
  const values = args.map(({ value }) => value);
  const letters = values.filter(isCluster).join('');

  return isCluster(option)
    ? option.split('').every((letter) => letters.includes(letter))
    : values.some((value) => value === option || value.startsWith(`${option}=`));
}

/**
 * Options may stand anywhere, each perhaps with a value: `git -C app push` is a `git push`. With
 * `mayExpand`, a word that the shell expands counts as whatever is wanted.
 */
function startsWith(words: Words, prefix: readonly string[], mayExpand: boolean): boolean {
  const [program = '', ...wanted] = prefix;
  if (programOf(words[0]?.value ?? '') !== programOf(program)) return false;

  const args = words.slice(1);
  const operands = wanted.filter((word) => !word.startsWith('-'));
  const options = wanted.filter((word) => word.startsWith('-'));
  let found = 0;

  for (const [index, { value, isLiteral }] of args.entries()) {
    if (found === operands.length) break;

    if (value === operands[found]) found += 1;
    else if (!isLiteral && mayExpand) return true;
    else if (!value.startsWith('-') && !args[index - 1]?.value.startsWith('-')) return false;
  }

  const isExpanded = mayExpand && args.some(({ value }) => /^[$`]/.test(value));

  return found === operands.length && (isExpanded || options.every((it) => hasOption(args, it)));
}
