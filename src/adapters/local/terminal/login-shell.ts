import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { userInfo } from 'node:os';
import { basename, isAbsolute } from 'node:path';
import { Deferred, waitAtMost } from '../../../domain/base/async.js';
import { KIB } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Environment } from '../../../ports/configuration.js';
import { onProcessExit, signalGroup } from './process-tree.js';

/** It means the same in every shell, and its tags set the answer apart from any banner. */
const QUESTION = `/bin/sh -c 'echo "<berth-path>$PATH</berth-path>"'`;
const ANSWER = /<berth-path>(?!\$PATH)((?:(?!<berth-path>).)*)<\/berth-path>/;
const KEPT_CHARACTERS = 128 * KIB;

function waysToStart(shell: string): readonly (readonly string[])[] {
  const name = basename(shell);

  // Bash reads its profile or `.bashrc`, never both. The C shells take `-l` only on its own.
  if (name === 'bash') return [['-i', '-l'], ['-i']];

  return name.endsWith('csh') ? [['-i']] : [['-i', '-l']];
}

/** The folders on the `PATH` of the user's shell. None if it fails or takes longer than `ms`. */
export async function loginFolders(
  environment: Environment,
  clock: ClockPort,
  ms: number,
): Promise<string[]> {
  const shell = environment.SHELL || userInfo().shell || '/bin/sh';

  const ask = async (flags: readonly string[]): Promise<string> => {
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
      if (ANSWER.test(output)) done.resolve();
    });

    const kill = (): void => {
      if (child.pid !== undefined) signalGroup(child.pid, 'SIGKILL');
    };

    const unhook = onProcessExit(kill);
    await waitAtMost(clock, ms, done.promise);

    unhook();
    kill();
    child.stdout.destroy();

    return ANSWER.exec(output)?.[1] ?? '';
  };

  const paths = await Promise.all(waysToStart(shell).map(ask));

  return paths.flatMap((path) => path.split(':')).filter((folder) => isAbsolute(folder));
}
