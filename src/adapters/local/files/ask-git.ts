import { execFile } from 'node:child_process';
import { dirname } from 'node:path';
import { MIB } from '../../../domain/base/limits.js';
import type { Environment } from '../../../ports/configuration.js';

const OUTPUT_BYTES = 32 * MIB;
const TIMEOUT_MS = 5000;

export function askGit(
  folder: string,
  args: readonly string[],
  environment: Environment,
  signal: AbortSignal,
): Promise<string | undefined> {
  const options = {
    env: { ...environment, GIT_OPTIONAL_LOCKS: '0', GIT_TERMINAL_PROMPT: '0' },
    // Not the project, where Windows would look for the program.
    cwd: dirname(process.execPath),
    signal,
    timeout: TIMEOUT_MS,
    maxBuffer: OUTPUT_BYTES,
    windowsHide: true,
  };

  return new Promise((resolve, reject) => {
    const { stdin } = execFile('git', ['-C', folder, ...args], options, (error, output) => {
      if (!error) resolve(output);
      else if (typeof error.code === 'number') resolve(undefined);
      else reject(new Error(error.message, { cause: error }));
    });

    stdin?.on('error', () => undefined).end();
  });
}
