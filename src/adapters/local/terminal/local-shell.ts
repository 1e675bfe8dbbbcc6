import { existsSync } from 'node:fs';
import { GIT_BASH, type Program } from '../../../domain/tools/terminal/shell.js';
import type { Environment } from '../../../ports/configuration.js';

/** One stream keeps output and errors in the order written. */
const MERGE_STREAMS = 'exec 2>&1; ';

function findBash({ PATH = '' }: Environment): string | undefined {
  return [...PATH.split(':'), '/bin', '/usr/bin']
    .filter((folder) => folder.startsWith('/'))
    .map((folder) => `${folder}/bash`)
    .find((path) => existsSync(path));
}

/** The program that runs a command on this machine: Bash, or `sh` where there is none. */
export function localShell(command: string, environment: Environment): Program {
  if (process.platform === 'win32') {
    return { file: GIT_BASH.file, args: [...GIT_BASH.args, '-c', MERGE_STREAMS + command] };
  }

  return { file: findBash(environment) ?? '/bin/sh', args: ['-c', MERGE_STREAMS + command] };
}
