import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { dirname, join, parse } from 'node:path';
import type { Readable } from 'node:stream';
import { abortable, onAbort, reasonOf } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { head } from '../../../domain/base/text/cut.js';
import type { SearchMatch, SearchQuery } from '../../../ports/local-disk.js';
import { lookAt } from './disk-errors.js';

const COMMON_FLAGS = [
  '--no-config',
  '--no-messages',
  '--no-ignore-messages',
  '--hidden',
  '--glob=!.git',
  '--null',
];

/** All that ripgrep needs to start and to find the user's global ignore file. */
const VARIABLES = ['HOME', 'XDG_CONFIG_HOME', 'USERPROFILE', 'SystemRoot'];

const COMPLAINT_CHARACTERS = 1000;

/** How ripgrep begins to complain of a regular expression or a glob. */
const BAD_PATTERN =
  /^rg: (?:regex |PCRE2: error compiling|error parsing glob|invalid definition|the literal |pattern contains)/;

type Ripgrep = ChildProcessByStdio<null, Readable, Readable>;

async function start(args: readonly string[]): Promise<Ripgrep> {
  try {
    const { rgPath } = await import('@vscode/ripgrep');
    const env = Object.fromEntries(VARIABLES.map((name) => [name, process.env[name]]));
    const child = spawn(rgPath, args, {
      env,
      // The process's own folder may have been deleted, and ripgrep does not start without one.
      cwd: parse(rgPath).root,
      stdio: ['ignore', 'pipe', 'pipe'],
      windowsHide: true,
    });

    await once(child, 'spawn');

    return child;
  } catch (error) {
    throw new Failure(
      'search_unavailable',
      `ripgrep could not be started, so search with a command instead. ${messageOf(error)}`,
      { cause: error },
    );
  }
}

/** Throws unless what ripgrep printed can be taken for the answer. */
function checkEnding(
  { exitCode, signalCode }: Ripgrep,
  complaint: string,
  hasOutput: boolean,
): void {
  if (exitCode === 0 || (exitCode === 1 && complaint === '')) return;

  if (exitCode === 2 && BAD_PATTERN.test(complaint)) {
    const reason = /^error: (.+)/m.exec(complaint)?.[1] ?? complaint;

    throw new Failure('invalid_input', `The pattern is not valid: ${reason}`);
  }

  // A file that cannot be read or searched gives this status silently. What was found still holds.
  if (exitCode === 2 && complaint === '') {
    if (hasOutput) return;

    throw new Failure(
      'search_failed',
      'Nothing was found, but ripgrep could not search every file. Name a narrower path, or search with a command to see which.',
    );
  }

  throw new Failure(
    'search_failed',
    `ripgrep failed (${signalCode ?? `exit code ${exitCode}`}), so search with a command instead. ${complaint}`.trim(),
  );
}

async function isInRepository(path: string): Promise<boolean> {
  if (await lookAt(join(path, '.git'))) return true;

  return dirname(path) !== path && isInRepository(dirname(path));
}

/**
 * Outside a repository, `.gitignore` counts only with this flag. Inside one, the flag would bring
 * in those above its root, such as the `*` of a home folder that is kept in Git.
 */
async function ignoreFlags(path: string, includeIgnored = false): Promise<string[]> {
  if (includeIgnored) return ['--no-ignore'];

  return (await isInRepository(path)) ? [] : ['--no-require-git'];
}

/** Ripgrep's output, one character a byte, since the files that it quotes have any encoding. */
async function* run(
  flags: readonly string[],
  path: string,
  signal: AbortSignal,
): AsyncIterable<string> {
  const child = await start([...COMMON_FLAGS, ...flags, '--', path]);
  const ended = new Promise((resolve) => child.on('error', resolve).on('close', resolve));

  let hasOutput = false;
  let complaint = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = head(complaint + text, COMPLAINT_CHARACTERS);
  });

  // On a disk that hangs, even a process that was killed keeps its output open.
  const unlisten = onAbort(signal, () => child.stdout.destroy(reasonOf(signal)));

  try {
    for await (const text of child.stdout.setEncoding('latin1')) {
      hasOutput = true;
      yield String(text);
    }

    await abortable(ended, signal);
    checkEnding(child, complaint.trim(), hasOutput);
  } finally {
    unlisten();
    child.kill('SIGKILL');
  }
}

function textOf(bytes: string): string {
  return Buffer.from(bytes, 'latin1').toString();
}

export async function* walkFiles(
  folder: string,
  includeIgnored: boolean,
  signal: AbortSignal,
): AsyncIterable<string[]> {
  const flags = ['--files', ...(await ignoreFlags(folder, includeIgnored))];
  let rest = '';

  for await (const output of run(flags, folder, signal)) {
    const paths = (rest + output).split('\0');
    rest = paths.pop() ?? '';

    yield paths.map(textOf);
  }
}

/** A glob given as a file type still yields to ignore files, which `--glob` would override. */
function nameFlags(names: string | undefined): string[] {
  return names === undefined ? [] : [`--type-add=wanted:${names}`, '--type=wanted'];
}

/** An escape, a class, or a line break as it stands. */
const PATTERN_PART = /\\.|\[\^?\]?(?:\\.|[^\]\\])*\]?|\r?\n/gs;
const LINE_BREAK = /^(?:\\n|\r?\n)$/;
const CLASS_WITH_BREAK = /^\[(?!\^)(?:\\s\\S|\\S\\s|(?:\\.|[^\\])*?\\n)/;

/** Without the flag, a pattern that names a line break is refused, or quietly matches nothing. */
function patternFlags(pattern: string): string[] {
  const parts = pattern.match(PATTERN_PART) ?? [];

  const spansLines =
    /\(\?[a-z]*s[a-z]*[:)]/.test(pattern) ||
    parts.some((part) => LINE_BREAK.test(part) || CLASS_WITH_BREAK.test(part));

  const source = pattern
    .replace(PATTERN_PART, (part) => (LINE_BREAK.test(part) ? '(?:\\r?\\n)' : part))
    .replaceAll('\0', '\\x00');

  return [...(spansLines ? ['--multiline'] : []), `--regexp=${source}`];
}

/** A path may hold a newline but no NUL. A match has its column, in bytes, and context has none. */
const HEADER = /^([^\0]*)\0(\d+)(?:(-)|:(?:(\d+):)?)/;
const LONGEST_HEADER = 64 * 1024;
const BINARY_REMARK =
  /^(.*): (?:binary file matches|WARNING: stopped searching binary file).* \(found "\\0" byte around offset \d+\)\r?$/s;

const MOST_BYTES_A_UNIT = 3;

interface OpenLine {
  readonly path: string;
  readonly line: number;
  readonly isContext: boolean;
  /** Offsets in the line: of its first match, and of the end of `bytes`. */
  readonly column: number;
  end: number;
  bytes: string;
}

/** Reads ripgrep's lines. Of one that is megabytes long, it holds only the bytes round the match. */
class MatchReader {
  private header = '';
  private open?: OpenLine;
  private readonly reach: number;

  constructor(lineCharacters: number) {
    this.reach = (lineCharacters + 1) * MOST_BYTES_A_UNIT;
  }

  read(output: string): SearchMatch[] {
    const pieces = output.split('\n');

    return pieces.flatMap((piece, index) => {
      const endsLine = index < pieces.length - 1;

      this.take(piece, endsLine);

      return (endsLine && this.finish()) || [];
    });
  }

  private take(piece: string, endsLine: boolean): void {
    const rest = this.open ? piece : this.start(piece, endsLine);
    const { open, reach } = this;
    if (!open) return;

    const wanted = rest.slice(0, open.column + reach - open.end);

    open.bytes = (open.bytes + wanted).slice(-2 * reach);
    open.end += wanted.length;
  }

  /** Opens a line once its header has surely come, and gives the text after that. */
  private start(piece: string, endsLine: boolean): string {
    const text = (this.header += piece);
    const header = (endsLine || text.length > LONGEST_HEADER) && HEADER.exec(text);
    if (!header) return '';

    const [whole, path = '', line, dash, column = 1] = header;

    this.header = '';
    this.open = {
      path: textOf(path),
      line: Number(line),
      isContext: dash !== undefined,
      column: Number(column) - 1,
      end: 0,
      bytes: '',
    };

    return text.slice(whole.length);
  }

  private finish(): SearchMatch | undefined {
    if (!this.open) return this.remark();

    const { path, line, isContext, column, end, bytes } = this.open;
    const text = textOf(bytes).replace(/\r$/, '');
    const lead = bytes.slice(0, bytes.length - (end - column));

    this.open = undefined;

    return isContext
      ? { path, line, text, kind: 'context' }
      : { path, line, text, column: Math.min(textOf(lead).length, text.length) };
  }

  /** A line without a header is about a binary file, or the start of a path. */
  private remark(): SearchMatch | undefined {
    const path = BINARY_REMARK.exec(this.header)?.[1];

    this.header = path === undefined ? `${this.header}\n` : '';

    return path === undefined
      ? undefined
      : { path: textOf(path), line: 0, text: '', kind: 'binary' };
  }
}

export async function* searchFiles(
  query: SearchQuery,
  signal: AbortSignal,
): AsyncIterable<SearchMatch[]> {
  const { path, includeIgnored, includeBinary } = query;
  const reader = new MatchReader(query.lineCharacters);

  const flags = [
    '--with-filename',
    '--line-number',
    '--column',
    '--crlf',
    '--engine=auto',
    `--context=${query.context ?? 0}`,
    '--no-context-separator',
    ...(query.firstOnly ? ['--max-count=1'] : []),
    ...(includeBinary ? ['--binary'] : []),
    ...(await ignoreFlags(path, includeIgnored)),
    ...nameFlags(query.names),
    ...patternFlags(query.pattern),
  ];

  for await (const output of run(flags, path, signal)) {
    yield reader.read(output).filter(({ kind }) => includeBinary === true || kind !== 'binary');
  }
}
