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
    throw new Failure('invalid_input', `The pattern is not valid. ${complaint}`);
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
async function ignoreFlags(path: string): Promise<string[]> {
  return (await isInRepository(path)) ? [] : ['--no-require-git'];
}

/** Ripgrep's output, one character a byte, since the files that it quotes have any encoding. */
async function* run(
  flags: readonly string[],
  path: string,
  signal: AbortSignal,
): AsyncIterable<string> {
  const child = await start([...COMMON_FLAGS, ...(await ignoreFlags(path)), ...flags, '--', path]);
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

export async function* walkFiles(folder: string, signal: AbortSignal): AsyncIterable<string[]> {
  let rest = '';

  for await (const output of run(['--files'], folder, signal)) {
    const paths = (rest + output).split('\0');
    rest = paths.pop() ?? '';

    yield paths.map(textOf);
  }
}

/** A glob given as a file type still yields to ignore files, which `--glob` would override. */
function nameFlags(names: string | undefined): string[] {
  return names === undefined ? [] : [`--type-add=wanted:${names}`, '--type=wanted'];
}

export async function* searchFiles(
  { pattern, path, names, lineCharacters }: SearchQuery,
  signal: AbortSignal,
): AsyncIterable<SearchMatch[]> {
  const flags = [
    '--with-filename',
    '--line-number',
    '--crlf',
    '--engine=auto',
    `--max-columns=${lineCharacters}`,
    '--max-columns-preview',
    ...nameFlags(names),
    `--regexp=${pattern.replaceAll('\0', '\\x00')}`,
  ];

  let rest = '';

  for await (const output of run(flags, path, signal)) {
    const text = rest + output;
    const matches: SearchMatch[] = [];
    let done = 0;

    // A path may hold a newline but no NUL, so each record is read from its NUL on.
    for (let nul = text.indexOf('\0'); nul !== -1; nul = text.indexOf('\0', done)) {
      const end = text.indexOf('\n', nul);
      if (end === -1) break;

      const [, line, content = ''] = /^(\d+):(.*?)\r?$/s.exec(text.slice(nul + 1, end)) ?? [];
      const file = textOf(text.slice(done, nul));

      // Remarks on binary files come between the records, on lines of their own.
      const start = file.lastIndexOf(`\n${path}`) + 1;

      if (line) {
        matches.push({ path: file.slice(start), line: Number(line), text: textOf(content) });
      }
      done = end + 1;
    }

    rest = text.slice(done);

    yield matches;
  }
}
