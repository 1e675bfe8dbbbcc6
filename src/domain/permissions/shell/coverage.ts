// Which leading words may allow a command. Every doubt here counts against allowing it.
import type { ShellWord } from './command-line.js';
import * as programs from './programs.js';

const { familyOf, programOf } = programs;

const MOST_WRAPPERS = 8;

/** Whether an argument makes the command run some other program, or might once it is expanded. */
export function escapes(words: readonly ShellWord[]): boolean {
  const patterns = programs.escapesOf(words.map(({ value }) => value));
  const mayBeOption = ({ value }: ShellWord): boolean => !/^[\w./][\w./*?-]*$/.test(value);

  return words
    .slice(1)
    .some((word) =>
      patterns.some(
        (pattern) => pattern.test(word.value) || (!word.isLiteral && mayBeOption(word)),
      ),
    );
}

/** Where the command that a wrapper runs seems to start, or -1. */
export function wrappedAt(words: readonly ShellWord[]): number {
  return words.findIndex(({ value }, index) => index > 0 && !/^(?:-|\d|\w+=)/.test(value));
}

/** How many leading words settle which programs a command runs. */
function decidingWords(words: readonly ShellWord[], depth = 0): number {
  const [first, second] = words;
  const program = programOf(first?.value ?? '');

  if (programs.SHELL_STATE.has(program) || escapes(words) || depth > MOST_WRAPPERS) {
    return words.length;
  }

  if (programs.SHELLS.has(program)) {
    const runsScript = program !== 'eval' && /^[\w.][\w./-]*$/.test(second?.value ?? '');

    return runsScript ? 2 : Math.max(2, words.length);
  }

  if (!programs.WRAPPERS.has(program)) return 1;

  const start = wrappedAt(words);

  return start < 0 ? words.length : start + decidingWords(words.slice(start), depth + 1);
}

/** Whether allowing commands that start with `prefix` allows this one. */
export function covers(prefix: readonly string[], words: readonly ShellWord[]): boolean {
  return (
    prefix.every((value, index) => words[index]?.isLiteral && words[index].value === value) &&
    prefix.length >= decidingWords(words)
  );
}

/** Whether the command runs code or a program that it is given, or is a destructive one. */
export function isSpecial(words: readonly ShellWord[]): boolean {
  const { SHELLS, WRAPPERS, SHELL_STATE, INTERPRETERS, DESTRUCTIVE } = programs;
  const word = words[0]?.value ?? '';

  return (
    escapes(words) ||
    [SHELLS, WRAPPERS, SHELL_STATE, INTERPRETERS, DESTRUCTIVE].some(
      (group) => group.has(programOf(word)) || group.has(familyOf(word)),
    )
  );
}

/** The program and subcommand that "always reject" covers, unless it is about the exact line. */
export function prefixToReject(words: readonly ShellWord[]): readonly string[] | undefined {
  const values = words.map(({ value }) => value);
  const [program = '', subcommand = ''] = values;
  if (isSpecial(words)) return undefined;

  const groupLength = programs.COMMAND_GROUPS.test(`${programOf(program)} ${subcommand}`) ? 3 : 2;
  const length = programs.WITHOUT_SUBCOMMANDS.has(programOf(program)) ? 1 : groupLength;
  const prefix = values.slice(0, length);
  const last = prefix.at(-1) ?? '';

  const isNamed = prefix.length === length && prefix.every((word) => /^[^-+\s]\S*$/.test(word));
  const isDrastic = length > 1 && programs.DRASTIC_SUBCOMMANDS.has(last);

  return isNamed && !isDrastic && covers(prefix, words) ? prefix : undefined;
}
