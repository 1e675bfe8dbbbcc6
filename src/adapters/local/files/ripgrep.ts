import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onAbort, reasonOf } from '../../../domain/async/abort.js';
import { Failure, messageOf } from '../../../domain/failure.js';
import { head } from '../../../domain/text/cut.js';
import type { SearchMatch, SearchQuery } from '../../../ports/local-disk.js';
import { decode } from './encoding.js';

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

function unavailable(error: unknown): Failure {
  return new Failure(
    'search_unavailable',
    `ripgrep could not be started, so search with a command instead. ${messageOf(error)}`,
    { cause: error },
  );
}

async function findRipgrep(): Promise<string> {
  try {
    return (await import('@vscode/ripgrep')).rgPath;
  } catch (error) {
    throw unavailable(error);
  }
}

function isInRepository(path: string): boolean {
  return (
    existsSync(join(path, '.git')) || (dirname(path) !== path && isInRepository(dirname(path)))
  );
}

/**
 * Outside a repository, `.gitignore` counts only with this flag. Inside one, the flag would bring
 * in those above its root, such as the `*` of a home folder that is kept in Git.
 */
function ignoreFlags(path: string): string[] {
  return isInRepository(path) ? [] : ['--no-require-git'];
}

/** Ripgrep's output, one character a byte, since the files that it quotes have any encoding. */
async function* run(
  flags: readonly string[],
  path: string,
  signal: AbortSignal,
): AsyncIterable<string> {
  const env = Object.fromEntries(VARIABLES.map((name) => [name, process.env[name]]));
  const args = [...COMMON_FLAGS, ...ignoreFlags(path), ...flags, '--', path];

  const child = spawn(await findRipgrep(), args, {
    env,
    stdio: ['ignore', 'pipe', 'pipe'],
    windowsHide: true,
  });

  const ended = new Promise<Error | undefined>((resolve) => {
    child.on('error', resolve).on('close', () => resolve(undefined));
  });

  let complaint = '';
  child.stderr.setEncoding('utf8').on('data', (text: string) => {
    complaint = head(complaint + text, COMPLAINT_CHARACTERS);
  });

  const unlisten = onAbort(signal, () => child.kill('SIGKILL'));

  try {
    for await (const text of child.stdout.setEncoding('latin1')) yield String(text);

    const startError = await ended;

    if (signal.aborted) throw reasonOf(signal);
    if (startError) throw unavailable(startError);
    if (child.signalCode) {
      throw new Failure('search_failed', `The search was ended by ${child.signalCode}.`);
    }

    // Unreadable files also give the status 2, but silently.
    if (child.exitCode === 2 && complaint !== '') {
      throw new Failure('invalid_input', `The pattern is not valid. ${complaint.trim()}`);
    }
  } finally {
    unlisten();
    child.kill('SIGKILL');
  }
}

function textOf(bytes: string): string {
  return /[\x80-\xff]/.test(bytes)
    ? decode(Buffer.from(bytes, 'latin1')).text.toWellFormed()
    : bytes;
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
