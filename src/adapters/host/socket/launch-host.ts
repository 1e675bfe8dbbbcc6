import { spawn } from 'node:child_process';
import { Socket } from 'node:net';
import { parse } from 'node:path';
import { Failure } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import type { Environment } from '../../../ports/configuration.js';

const COMPLAINT_CHARACTERS = 1000;

/** All that the host inherits. Keys, proxies and certificates come with turns. */
const INHERITED = [
  'PATH',
  'HOME',
  'USERPROFILE',
  'XDG_CONFIG_HOME',
  'SystemRoot',
  'TMPDIR',
  'TEMP',
  'TZ',
  'BERTH_LOG',
  'BERTH_STORE',
  'ELECTRON_RUN_AS_NODE',
];

/** What completes the address of a store in PostgreSQL. */
const DATABASE_VARIABLES = [
  ...['HOST', 'PORT', 'DATABASE', 'USER', 'PASSWORD', 'PASSFILE', 'OPTIONS', 'SSLMODE'].map(
    (name) => `PG${name}`,
  ),
  'USER',
  'USERNAME',
  'APPDATA',
  'NODE_EXTRA_CA_CERTS',
];

/** How to start this program again. */
export interface Program {
  readonly command: string;
  readonly args: readonly string[];
}

function failed(cause: string): Failure {
  const line = oneLine(cause.replace(/^berth: /, ''), COMPLAINT_CHARACTERS);

  return new Failure('host_unavailable', `The shared host did not start: ${line}`);
}

/**
 * Editors end an agent together with its descendants, so the host must not be one: a shell starts
 * it and exits at once.
 */
function disowned({ command, args }: Program): Program {
  if (process.platform === 'win32') return { command, args };

  return { command: '/bin/sh', args: ['-c', '"$@" &', 'sh', command, ...args] };
}

/** Starts a host that outlives this process. Settles only if it ends first. */
export function launchHost(
  self: Program,
  home: string,
  environment: Environment,
  usesDatabase = false,
): Promise<void> {
  const names = [...INHERITED, ...(usesDatabase ? DATABASE_VARIABLES : [])];
  const inherited = Object.fromEntries(names.map((name) => [name, environment[name]]));
  const { command, args } = disowned(self);

  return new Promise((resolve, reject) => {
    let complaint = '';

    const child = spawn(command, [...args, 'host', 'start', '--foreground'], {
      // Any other folder could be neither removed nor unmounted while the host runs.
      cwd: parse(home).root,
      env: { ...inherited, BERTH_HOME: home },
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe'],
      windowsHide: true,
    });

    child.on('error', (error) => reject(failed(error.message))).unref();

    // This pipe is all that tells of the host's end, and of its reason.
    child.stderr
      .setEncoding('utf8')
      .on('data', (text: string) => (complaint = (complaint + text).slice(0, COMPLAINT_CHARACTERS)))
      .on('error', () => undefined)
      .on('close', () => (complaint === '' ? resolve() : reject(failed(complaint))));

    if (child.stderr instanceof Socket) child.stderr.unref();
  });
}
