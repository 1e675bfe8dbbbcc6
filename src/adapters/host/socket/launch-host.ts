import { spawn } from 'node:child_process';
import { parse } from 'node:path';
import { Failure } from '../../../domain/failure.js';
import type { Environment } from '../../../ports/configuration.js';

/** All that the host gets from whoever starts it. Keys, proxies and certificates come with turns. */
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
  'ELECTRON_RUN_AS_NODE',
];

/** How to start this program again. */
export interface Program {
  readonly command: string;
  readonly args: readonly string[];
}

function failed(cause: string): Failure {
  return new Failure(
    'host_unavailable',
    `The shared host did not start (${cause}). Run "berth host start --foreground" to see why, or leave out --shared.`,
  );
}

/** Starts a host that outlives this process. Settles only if it ends first. */
export function launchHost(self: Program, home: string, environment: Environment): Promise<void> {
  const inherited = Object.fromEntries(INHERITED.map((name) => [name, environment[name]]));

  return new Promise((resolve, reject) => {
    spawn(self.command, [...self.args, 'host', 'start', '--foreground'], {
      // Any other folder could be neither removed nor unmounted while the host runs.
      cwd: parse(home).root,
      env: { ...inherited, BERTH_HOME: home },
      detached: true,
      stdio: 'ignore',
      windowsHide: true,
    })
      .on('error', (error) => reject(failed(error.message)))
      .on('exit', (code) => (code ? reject(failed(`exit code ${code}`)) : resolve()))
      .unref();
  });
}
