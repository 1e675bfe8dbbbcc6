import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { connect, Socket } from 'node:net';
import { parse } from 'node:path';
import { reasonOf, sleep } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { oneLine } from '../../../domain/base/text/cut.js';
import type { Environment } from '../../../ports/configuration.js';
import type { Dialer } from '../client/host-connector.js';
import type { ChannelDependencies, Link } from '../rpc-channel.js';
import type { HeldLock, HostPaths, Locks } from './host-paths.js';
import { SocketLink } from './socket-link.js';

const COMPLAINT_CHARACTERS = 1000;

const POLL_MS = 10;
const RELAUNCH_MS = 250;

export interface SocketDialerDependencies extends ChannelDependencies {
  readonly paths: HostPaths;
  readonly locks: Locks;
  /** Starts a host. Resolves if it gives way to another, and rejects if it fails. */
  readonly launch: () => Promise<void>;
}

/** Reaches the host of one home over its socket. */
export class SocketDialer implements Dialer {
  constructor(private readonly dependencies: SocketDialerDependencies) {}

  async find(signal: AbortSignal): Promise<Link | undefined> {
    const { paths, limits } = this.dependencies;
    const address = await paths.address();
    if (address === undefined) return undefined;

    const socket = connect(address);
    const link = new SocketLink(socket, limits.hostFrameBytes);

    try {
      await once(socket, 'connect', { signal });

      return link;
    } catch {
      link.close();
      if (signal.aborted) throw reasonOf(signal);

      return undefined;
    }
  }

  /** Of many clients that find no host, one starts it and the others wait. */
  async findOrStart(signal: AbortSignal): Promise<Link> {
    const { paths, locks, clock, limits } = this.dependencies;
    const giveUpAt = clock.now() + limits.hostStartSeconds * 1000;
    const launched: { nextAt: number; failure?: Failure } = { nextAt: 0 };
    let lock: HeldLock | undefined;

    try {
      for (;;) {
        const link = await this.find(signal);
        if (link) return link;

        if (launched.failure) throw launched.failure;
        if (clock.now() >= giveUpAt) throw this.notReached();

        if (!lock) {
          await paths.prepare();
          lock = await locks.tryAcquire(paths.startLock);

          // Its last holder may just have succeeded.
          if (lock) continue;
        } else if (clock.now() >= launched.nextAt) {
          launched.nextAt = Infinity;

          // A host that is shutting down still holds the lock, so its successor may need two tries.
          this.dependencies.launch().then(
            () => (launched.nextAt = clock.now() + RELAUNCH_MS),
            (error: unknown) => (launched.failure = Failure.from(error)),
          );
        }

        await sleep(clock, POLL_MS, signal);
      }
    } finally {
      await lock?.release();
    }
  }

  private notReached(): Failure {
    const seconds = this.dependencies.limits.hostStartSeconds;

    return new Failure(
      'host_unavailable',
      `The shared host could not be reached or started in ${seconds} s. Run "berth host stop" and try again, or leave out --shared.`,
      { retryable: true },
    );
  }
}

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
