import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from 'unbash';

export interface ShellWord {
  /** Without its quotes. */
  readonly value: string;
  /** False if the shell makes something else of it: a glob, a variable, a substitution. */
  readonly isLiteral: boolean;
}

export interface SimpleCommand {
  readonly words: readonly ShellWord[];
  /** The text of its here-documents and here-strings. */
  readonly input: readonly string[];
}

export interface CommandLine {
  /** Every command at any depth, substitutions included. */
  readonly commands: readonly SimpleCommand[];
  readonly redirects: readonly { readonly path: string; readonly writes: boolean }[];
  /** Whether it does nothing but run `commands`: no file, variable or unknown syntax is involved. */
  readonly isPlain: boolean;
  /** False if it could not be parsed, so that `commands` may lack some. */
  readonly isUnderstood: boolean;
}

/** Syntax that only arranges commands and words. Whatever is not listed here is opaque. */
const PLAIN_SYNTAX: ReadonlySet<string> = new Set(
  `Script Statement AndOr Pipeline Negation Command Redirected Subshell BraceGroup CompoundList If
  Elif While Word Literal SingleQuoted DoubleQuoted Glob BraceExpansion CommandExpansion
  ProcessSubstitution Redirect FileDescriptor HereString HereDoc HereDocDelimiter HereDocBody`.split(
    /\s+/,
  ),
);

const LITERAL_SYNTAX: ReadonlySet<string> = new Set([
  'Word',
  'Literal',
  'SingleQuoted',
  'DoubleQuoted',
  'AnsiCQuoted',
]);

/** Characters that shells disagree about, or that hide from the reader what a line says. */
const UNCLEAR_CHARACTERS = /(?![\t\n])[\p{Cc}\p{Cf}]/u;

/** Each level of substitution parses all that is inside it once more. */
const DEEPEST_SUBSTITUTION = 16;
/** Broken nesting is the costliest to parse, and the line is in doubt whatever it holds. */
const DEEPEST_IN_DOUBT = 2;

function isLiteral(node: SyntaxNode): boolean {
  let result = LITERAL_SYNTAX.has(node.type);
  if (result) forEachChild(node, (child) => void (result &&= isLiteral(child)));

  return result;
}

function simpleCommand({ name, args, redirects }: Command): SimpleCommand {
  const words = [...(name ? [name] : []), ...args].map((word) => ({
    value: word.type === 'Word' ? word.value : word.text,
    isLiteral: isLiteral(word),
  }));

  const input = redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return [redirect.body.text];

    return redirect.type === 'HereString' ? [redirect.target?.value ?? ''] : [];
  });

  return { words, input };
}

/** A POSIX shell reads `&>` as two operators, so it is never harmless. */
function isHarmless({ operator, target }: Redirect): boolean {
  if (operator === '>&' || operator === '<&') return /^(?:\d|-)$/.test(target?.text ?? '');

  return target?.text === '/dev/null' && !operator.startsWith('&');
}

/** Finds out what a line of shell would run, without running it. */
export function parseCommandLine(source: string): CommandLine {
  const commands: SimpleCommand[] = [];
  const redirects: { path: string; writes: boolean }[] = [];
  const line = {
    commands,
    redirects,
    isPlain: !UNCLEAR_CHARACTERS.test(source),
    isUnderstood: true,
  };

  const visit = (node: SyntaxNode, depth: number): void => {
    if (depth > (line.isUnderstood ? DEEPEST_SUBSTITUTION : DEEPEST_IN_DOUBT)) {
      line.isUnderstood = false;
      return;
    }

    const isExitStatus = node.type === 'SimpleExpansion' && node.text === '$?';
    const isUnparsed =
      node.type === 'Script' ? node.errors?.length : 'script' in node && !node.script;

    if (isUnparsed) line.isUnderstood = false;
    if (!PLAIN_SYNTAX.has(node.type) && !isExitStatus) line.isPlain = false;
    if (node.type === 'Command' && node.name) commands.push(simpleCommand(node));

    if (node.type === 'Redirect' && !isHarmless(node)) {
      redirects.push({ path: node.target?.value ?? '', writes: node.operator !== '<' });
    }

    forEachChild(node, (child) => visit(child, child.type === 'Script' ? depth + 1 : depth));
  };

  try {
    visit(parse(source), 0);
  } catch {
    // Nesting can be deeper than the stack.
    line.isUnderstood = false;
  }

  return { ...line, isPlain: line.isPlain && line.isUnderstood && redirects.length === 0 };
}
