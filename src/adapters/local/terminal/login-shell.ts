import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { basename, isAbsolute } from 'node:path';
import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import { KIB } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import { onProcessExit, signalGroup } from './process-tree.js';

/**
 * It means the same in every shell. No banner holds a NUL, and no value can, so that sets the answer
 * apart. An `env` without `-0` still leaves the `PATH`.
 */
const QUESTION = `/bin/sh -c 'printf "\\000berth-exports\\000PATH=%s\\000" "$PATH"; /usr/bin/env -0; printf "\\000berth-end\\000"'`;
const [START, END] = ['\0berth-exports\0', '\0berth-end\0'];
const KEPT_CHARACTERS = 1024 * KIB;

const ASSIGNMENT = /^([A-Za-z_]\w*)=(.*)$/s;

/** What describes that one shell and its terminal, or would change how another reads a command. */
const SHELLS_OWN = [
  /^(?:_|__\w*|(?:OLD)?PWD|SHLVL|ENV|IFS|CDPATH|GLOBIGNORE|SHELLOPTS|POSIXLY_CORRECT|TMOUT)$/,
  /^(?:R?PS\d|R?PROMPT(?:\d|_COMMAND|_DIRTRIM|_EOL_MARK)?|SAVEHIST)$/,
  /^HIST(?:FILE|FILESIZE|SIZE|CONTROL|IGNORE|TIMEFORMAT)$/,
  /^(?:BASH(?:OPTS|_ENV|_COMPAT|_XTRACEFD|_FUNC_\w+)|fish_\w+|DIRENV_(?:DIFF|DIR|FILE|WATCHES))$/,
  /^(?:TERM|COLUMNS|LINES|(?:GPG_|_P9K_)?TTY|STARSHIP_(?:SHELL|SESSION_KEY)|ATUIN_SESSION)$/,
];

function variablesIn(output: string): Environment {
  const start = output.lastIndexOf(START);
  const end = output.indexOf(END, start);
  if (start < 0 || end < 0) return {};

  const entries = output
    .slice(start, end)
    .split('\0')
    .flatMap((entry): [string, string][] => {
      const [, name, value = ''] = ASSIGNMENT.exec(entry) ?? [];

      return name === undefined || SHELLS_OWN.some((own) => own.test(name)) ? [] : [[name, value]];
    });

  return Object.fromEntries(entries);
}

function waysToStart(shell: string): readonly (readonly string[])[] {
  const name = basename(shell);

  // Bash reads its profile or `.bashrc`, never both. The C shells take `-l` only on its own.
  if (name === 'bash') return [['-i', '-l'], ['-i']];

  return name.endsWith('csh') ? [['-i']] : [['-i', '-l']];
}

/** What the user's shell exports. Nothing if it fails or takes longer than `ms`. */
export async function loginExports(
  environment: Environment,
  clock: ClockPort,
  ms: number,
): Promise<Environment> {
  const shell = environment.SHELL || userInfo().shell || '/bin/sh';

  const ask = async (flags: readonly string[]): Promise<Environment> => {
    const child = spawn(shell, [...flags, '-c', QUESTION], {
      env: environment,
      // Not the project: start-up files may act on the folder that they find themselves in.
      cwd: '/',
      detached: true,
      stdio: ['ignore', 'pipe', 'ignore'],
    });

    await once(child, 'spawn');

    const done = new Deferred();
    let output = '';

    child.on('error', done.reject).on('close', () => done.resolve());
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output = (output + text).slice(-KEPT_CHARACTERS);
      if (output.includes(END)) done.resolve();
    });

    const kill = (): void => {
      if (child.pid !== undefined) signalGroup(child.pid, 'SIGKILL');
    };

    const unhook = onProcessExit(kill);
    await waitAtMost(clock, ms, done.promise);

    unhook();
    kill();
    child.stdout.destroy();

    return variablesIn(output);
  };

  const answers = await Promise.all(waysToStart(shell).map(ask));
  const folders = answers.flatMap(({ PATH = '' }) => PATH.split(':')).filter(isAbsolute);

  // The first way that has a variable decides, but one that only inherited it has no say.
  const changes = answers
    .toReversed()
    .flatMap((answer) => Object.entries(answer))
    .filter(([name, value]) => value !== environment[name]);

  return { ...Object.fromEntries(changes), PATH: folders.join(':') || undefined };
}
