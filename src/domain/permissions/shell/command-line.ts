import {
  type Command,
  forEachChild,
  parse,
  type Redirect,
  type Script,
  type SyntaxNode,
  type Word,
} from 'unbash';

export interface ShellWord {
  /** Without its quotes. */
  readonly value: string;
  /** False if the shell makes something else of it: a glob, a variable, a substitution. */
  readonly isLiteral: boolean;
  readonly isQuoted: boolean;
}

export interface SimpleCommand {
  readonly words: readonly ShellWord[];
  /** The text of its here-documents and here-strings. */
  readonly input: readonly string[];
}

export interface FileRedirect {
  readonly path: string;
  readonly isLiteral: boolean;
  readonly writes: boolean;
  /** It replaces what is in the file, and does not add to it. */
  readonly overwrites: boolean;
  /** How many of the commands start before it. */
  readonly position: number;
}

/** One value that an assignment or a loop gives. Without `word`, it cannot be told. */
export interface Variable {
  readonly name: string;
  readonly word?: ShellWord;
}

export interface CommandLine {
  /** Every command at any depth, substitutions included. */
  readonly commands: readonly SimpleCommand[];
  readonly redirects: readonly FileRedirect[];
  readonly variables: readonly Variable[];
  /** The commands that read the output of the one before. */
  readonly piped: ReadonlySet<SimpleCommand>;
  /** For the words of such a command, those of the stages before it, if all are only words. */
  readonly feeders: ReadonlyMap<readonly ShellWord[], readonly (readonly ShellWord[])[]>;
  /** The words of each command that runs in the line's own shell, and that all later ones depend on. */
  readonly vital: ReadonlySet<readonly ShellWord[]>;
  /** The variables that the line's own shell sets without a condition. */
  readonly assigned: ReadonlySet<string>;
  /** Whether it has a loop, a substitution, or a group in a pipe, so that order does not tell all. */
  readonly isIntricate: boolean;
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

/** For each level of substitution, the parser reads all that is inside it once more. */
const DEEPEST_SUBSTITUTION = 32;

const MOST_FEEDERS = 8;

function isNestedTooDeeply(source: string): boolean {
  let depth = 0;

  for (const [mark] of source.matchAll(/[$<>]\(|\)/g)) {
    depth = mark === ')' ? Math.max(0, depth - 1) : depth + 1;
    if (depth > DEEPEST_SUBSTITUTION) return true;
  }

  return false;
}

function isLiteral(node: SyntaxNode): boolean {
  let result = LITERAL_SYNTAX.has(node.type);
  if (result) forEachChild(node, (child) => void (result &&= isLiteral(child)));

  return result;
}

function simpleCommand({ name, args, redirects }: Command): SimpleCommand {
  const words = [...(name ? [name] : []), ...args].map((word) => ({
    value: word.type === 'Word' ? word.value : word.text,
    isLiteral: isLiteral(word),
    isQuoted: /["']$/.test(word.text),
  }));

  const input = redirects.flatMap((redirect) => {
    if (redirect.type === 'HereDoc') return [redirect.body.text];

    return redirect.type === 'HereString' ? [redirect.target?.value ?? ''] : [];
  });

  return { words, input };
}

function variablesOf(node: SyntaxNode): Variable[] {
  const given = (name: string, word: Word): Variable => ({
    name,
    word: { value: word.value, isLiteral: isLiteral(word), isQuoted: false },
  });

  if (node.type === 'Assignment') {
    const { name, value, append } = node;

    return [value.type === 'Word' && !append ? given(name, value) : { name }];
  }

  if (node.type !== 'For') return [];

  const name = node.name.value;

  return node.wordlist?.length ? node.wordlist.map((word) => given(name, word)) : [{ name }];
}

/** A POSIX shell reads `&>` as two operators, so it is never harmless. */
function isHarmless({ operator, target }: Redirect): boolean {
  if (operator === '>&' || operator === '<&') return /^(?:\d|-)$/.test(target?.text ?? '');

  return target?.text === '/dev/null' && !operator.startsWith('&');
}

/** It has no variable of its own, and no redirect but into `/dev/null`. */
function isOnlyWords({ prefix, redirects }: Command): boolean {
  const dropsOutput = (node: SyntaxNode): boolean =>
    node.type === 'Redirect' && node.operator === '>' && node.target?.text === '/dev/null';

  return prefix.length === 0 && redirects.every(dropsOutput);
}

function opensFile(node: SyntaxNode): boolean {
  return node.type === 'Redirect' && !isHarmless(node) && node.target?.text !== '/dev/null';
}

/** The links of the `&&` chain that ends a script, and of any that ends in `|| exit`. */
function vitalNodes({ commands: statements }: Script): SyntaxNode[] {
  return statements.flatMap(({ command: chain, background }, at) => {
    if (chain.type !== 'AndOr') return [];

    const last = chain.commands.at(-1);
    const exits = !background && last?.type === 'Command' && last.name?.text === 'exit';
    const operators = chain.operators.join('');
    const isVital =
      (exits && /^(?:&&)*\|\|$/.test(operators)) ||
      (at === statements.length - 1 && !operators.includes('||'));

    return isVital ? chain.commands : [];
  });
}

/** What starts each of a script's statements, and so runs whatever came before. */
function firstNodes({ commands: statements }: Script): SyntaxNode[] {
  return statements
    .filter(({ background }) => !background)
    .flatMap(({ command }) => (command.type === 'AndOr' ? command.commands.slice(0, 1) : command));
}

function namesAssignedBy(node: SyntaxNode): string[] {
  if (node.type !== 'Command' || (node.name && node.name.text !== 'export')) return [];

  return [...node.prefix, ...node.args].flatMap((it) => (it.type === 'Assignment' ? it.name : []));
}

/** Finds out what a line of shell would run, without running it. */
export function parseCommandLine(source: string): CommandLine {
  const commands: SimpleCommand[] = [];
  const redirects: FileRedirect[] = [];
  const variables: Variable[] = [];
  const piped = new Set<SimpleCommand>();
  const laterStages = new Set<SyntaxNode>();
  const feeders = new Map<readonly ShellWord[], (readonly ShellWord[])[]>();
  const wordsOf = new Map<SyntaxNode, readonly ShellWord[]>();
  const vital = new Set<readonly ShellWord[]>();
  let links = new Set<SyntaxNode>();
  const line = {
    piped,
    feeders,
    vital,
    assigned: new Set<string>(),
    isIntricate: false,
    commands,
    redirects,
    variables,
    isPlain: !UNCLEAR_CHARACTERS.test(source),
    isUnderstood: true,
  };

  const visit = (node: SyntaxNode): void => {
    const isExitStatus = node.type === 'SimpleExpansion' && node.text === '$?';
    const isUnparsed =
      node.type === 'Script' ? node.errors?.length : 'script' in node && !node.script;

    if (isUnparsed) line.isUnderstood = false;
    if (!PLAIN_SYNTAX.has(node.type) && !isExitStatus) line.isPlain = false;
    if (/^(?:While|CommandExpansion|ProcessSubstitution)$/.test(node.type)) line.isIntricate = true;

    if (node.type === 'Pipeline') {
      for (const stage of node.commands.slice(1)) laterStages.add(stage);
      if (node.commands.some(({ type }) => type !== 'Command')) line.isIntricate = true;
    }

    if (node.type === 'Command' && node.name) {
      const command = simpleCommand(node);

      commands.push(command);
      if (isOnlyWords(node)) wordsOf.set(node, command.words);
      if (laterStages.has(node)) piped.add(command);
      if (links.has(node) && !node.redirects.some(opensFile)) vital.add(command.words);
    }

    variables.push(...variablesOf(node));

    if (node.type === 'Redirect' && !isHarmless(node)) {
      const path = node.target?.value ?? '';

      redirects.push({
        path,
        isLiteral: !node.target || isLiteral(node.target),
        writes: node.operator !== '<',
        overwrites: /^[&<]?>[|&]?$/.test(node.operator),
        position: commands.length,
      });
    }

    forEachChild(node, visit);

    if (node.type === 'Pipeline' && !node.operators.includes('|&')) {
      const stages: (readonly ShellWord[])[] = [];

      for (const words of node.commands.slice(0, MOST_FEEDERS + 1).map((it) => wordsOf.get(it))) {
        if (!words) break;
        if (stages.length > 0) feeders.set(words, [...stages]);
        stages.push(words);
      }
    }
  };

  try {
    if (isNestedTooDeeply(source)) {
      line.isUnderstood = false;
    } else {
      const script = parse(source);

      links = new Set(vitalNodes(script));
      line.assigned = new Set([...firstNodes(script), ...links].flatMap(namesAssignedBy));
      visit(script);
    }
  } catch {
    // Nesting can be deeper than the stack.
    line.isUnderstood = false;
  }

  return { ...line, isPlain: line.isPlain && line.isUnderstood && redirects.length === 0 };
}
