// The sandbox of macOS, through a library's profile. It has been checked as text, and never run.
import { once } from 'node:events';
import { createServer, type Server } from 'node:net';
import { join } from 'node:path';
import { wrapCommandWithSandboxMacOS } from '@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js';
import { quoteWord } from '../../../domain/base/text/format.js';
import { entriesIn, holds, textOf } from './disk.js';
import type { Enclosure, EnclosureOptions, Launch } from './enclosure.js';
import { type HostGate, SandboxProxy } from './proxy.js';
import type { Mount, View } from './view.js';

/** Each command has a port of its own, which tells whose a connection is. */
const MOST_LISTENERS = 32;

const DEVICES = ['/dev/null', '/dev/stdout', '/dev/stderr', '/dev/fd', '/dev/dtracehelper'];

/** The library takes a path with such characters for a glob, which covers nothing below it. */
function patternsOf(path: string): string[] {
  const glob = path.replace(/[*?[\]]/g, '?');

  return glob.includes('?') ? [glob, `${glob}/**`] : [path];
}

/** A denial beats whatever is allowed inside it, so only what is beside the way there is denied. */
function besideShown(path: string, view: View): string[] {
  const inside = view.mounts.filter((mount) => holds(path, mount.path) && mount.reach !== 'none');

  if (inside.some((mount) => mount.path === path)) return [];
  if (inside.length === 0) return [path];

  return entriesIn(path)
    .filter((entry) => !entry.isSymbolicLink())
    .flatMap(({ name }) => besideShown(join(path, name), view));
}

/** No file can stand in for another here. So one is readable only if it holds nothing more. */
function isWithheld({ path, isFolder, source }: Mount): boolean {
  const words = (file: string): string => textOf(file).replace(/\s/g, '');

  return (
    !isFolder && source !== undefined && !path.endsWith('/index') && words(path) !== words(source)
  );
}

export class Seatbelt implements Enclosure {
  readonly isAlive = true;
  readonly hasProcesses = false;
  readonly since = undefined;

  private readonly proxy: SandboxProxy;
  private readonly listeners: Server[] = [];

  constructor({ environment }: EnclosureOptions) {
    this.proxy = new SandboxProxy({ environment });
  }

  bytesWritten(): number {
    return NaN;
  }

  async proxyFor(gate: HostGate): Promise<string> {
    const server = createServer({ allowHalfOpen: true }, (socket) =>
      this.proxy.accept(socket, gate),
    );

    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.listeners.push(server.on('error', () => undefined));
    if (this.listeners.length > MOST_LISTENERS) this.listeners.shift()?.close();

    const address = server.address();

    return `http://127.0.0.1:${typeof address === 'object' && address ? address.port : 0}`;
  }

  script({ view, variables }: Launch): string {
    const { mounts } = view;
    const temporary = mounts.find(({ path }) => path === '/tmp')?.source;
    const writable = mounts.flatMap(({ reach, path, source }) =>
      reach === 'write' ? (source ?? path) : [],
    );
    const seen = temporary ? view.with({ path: temporary, reach: 'write', isFolder: true }) : view;

    const hidden = [
      ...mounts.flatMap(({ reach, path }) => (reach === 'none' ? besideShown(path, seen) : [])),
      ...mounts.filter(isWithheld).map(({ path }) => path),
    ];

    const readOnly = [
      ...hidden,
      ...mounts.flatMap(({ reach, path }) => (reach === 'read' ? path : [])),
    ].filter((path) => writable.some((folder) => holds(folder, path)));

    const settings = Object.entries({ ...variables, TMPDIR: temporary }).map(
      ([name, value = '']) => `${name}=${value}`,
    );
    const port = /:(\d+)$/.exec(variables.http_proxy ?? '')?.[1];

    // Servers stay forbidden: the library's leave for them opens all of the machine's loopback.
    const line = wrapCommandWithSandboxMacOS({
      command: 'exec /usr/bin/env -i "$@"',
      binShell: '/bin/sh',
      needsNetworkRestriction: true,
      httpProxyPort: port === undefined ? undefined : Number(port),
      allowUnixSockets: temporary === undefined ? [] : [temporary],
      readConfig: { denyOnly: hidden.flatMap(patternsOf) },
      writeConfig: {
        allowOnly: [...DEVICES, ...new Set(writable)].flatMap(patternsOf),
        denyWithinAllow: readOnly.flatMap(patternsOf),
      },
    });

    return `PATH=/usr/bin:/bin; exec ${line} sh ${settings.map(quoteWord).join(' ')} "$@"`;
  }

  close(): Promise<void> {
    for (const server of this.listeners.splice(0)) server.close();
    this.proxy.close();

    return Promise.resolve();
  }
}
