import { type ChildProcess, spawn } from 'node:child_process';
import { accessSync, constants, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { Server, Socket } from 'node:net';
import { join } from 'node:path';
import type { Readable } from 'node:stream';
import { abortable, Deferred } from '../../../domain/base/async.js';
import { quoteWord } from '../../../domain/base/text/format.js';
import { readProcess } from '../terminal/process-tree.js';
import { bubblewrapArguments, presenceCheck } from './bubblewrap.js';
import type { Dial } from './connector.js';
import { holds, textOf } from './disk.js';
import type { Enclosure, EnclosureOptions, Launch } from './enclosure.js';
import { cannotStart, Obstructed } from './obstacles.js';
import { type HostGate, SandboxProxy } from './proxy.js';

/**
 * The first process, which no signal from inside can end. While it waits for its child it reaps all
 * orphans, and its input closes when Berth has gone. It starts no program, as it is not confined.
 */
const HOLD = 'trap "" INT; echo; exec 2>&-; until (read -r line; exit 0); do :; done';

/** The holder and the child that it waits for. */
const OWN_PROCESSES = 2;

const SAID_CHARACTERS = 2000;

/** The commands whose leftovers can still use the proxy. */
const MOST_GATES = 250;

function findProgram(name: string, from: string, path: string, roots: readonly string[]): string {
  for (const folder of path.split(':').filter((each) => each.startsWith('/'))) {
    let file: string;

    try {
      file = realpathSync(`${folder}/${name}`);
      accessSync(file, constants.X_OK);
    } catch {
      continue;
    }

    // BusyBox goes by the name that it is called by.
    const named = `${realpathSync(folder)}/${name}`;
    if (!roots.some((root) => holds(root, file) || holds(root, named))) return named;

    throw new Obstructed({
      cause: `${named} lies in the project, where a command could replace it.`,
      remedy: `Install ${from} elsewhere, and take this one off the PATH.`,
    });
  }

  throw new Obstructed({
    cause: `${name} is not on the PATH.`,
    remedy: `Install ${from}, as with "sudo apt install ${from}".`,
  });
}

/** NaN if the process has gone. */
function figureIn(file: string, name: string): number {
  return Number(new RegExp(`^${name}:\\s+(\\d+)`, 'm').exec(textOf(file))?.[1]);
}

function firstData(stream: Readable | null | undefined): Promise<string> {
  return new Promise((resolve) => stream?.once('data', (data) => resolve(String(data))));
}

/**
 * The user, network, process and IPC namespaces that one session's commands share, so that one can
 * call or end a server that another started. Each command confines its files inside these.
 */
export class Namespaces implements Enclosure {
  since: number | undefined;

  /** The words that start bubblewrap inside them. */
  private entrance: readonly string[] = [];
  private readonly proxy: SandboxProxy;
  /** By the address at which each command is told to find the proxy. */
  private readonly gates = new Map<string, HostGate>();
  private gated = 0;
  private proxyPort = 0;
  private readonly children: ChildProcess[] = [];
  private readonly exits: Promise<unknown>[] = [];
  private readonly dials = new Map<number, (socket: Socket | undefined) => void>();
  /** Rejects when one of its processes has ended, with what that said. */
  private readonly lost = new Deferred<never>();
  private connector?: ChildProcess;
  private listener?: Server;
  private holderId?: number;
  private dialled = 0;
  private isClosed = false;

  private constructor({ environment }: EnclosureOptions) {
    this.proxy = new SandboxProxy({
      environment,
      connectInside: (host, port) => this.connect(host, port),
    });
  }

  static async open(options: EnclosureOptions, signal: AbortSignal): Promise<Namespaces> {
    const namespaces = new Namespaces(options);

    try {
      await abortable(Promise.race([namespaces.start(options), namespaces.lost.promise]), signal);

      return namespaces;
    } catch (error) {
      await namespaces.close();
      throw error;
    }
  }

  get isAlive(): boolean {
    return !this.isClosed;
  }

  get hasProcesses(): boolean {
    return this.processes().length > OWN_PROCESSES;
  }

  bytesWritten(commands: number): number {
    const processes = this.processes();
    const bytes = processes.reduce((sum, folder) => sum + figureIn(`${folder}/io`, 'wchar'), 0);

    // The holder and each command's first process have their parents outside.
    const entered = processes.filter((folder) => figureIn(`${folder}/status`, 'PPid') === 0);

    return entered.length > commands ? bytes : NaN;
  }

  proxyFor(gate: HostGate): Promise<string> {
    const address = `127.77.0.${(this.gated++ % MOST_GATES) + 1}`;

    this.gates.set(address, gate);

    return Promise.resolve(`http://${address}:${this.proxyPort}`);
  }

  script({ folder, view, variables, cwd }: Launch): string {
    const file = join(folder, 'arguments');

    writeFileSync(file, bubblewrapArguments(view, variables, cwd));

    return [
      presenceCheck(view),
      `exec ${this.entrance.map(quoteWord).join(' ')} --args 3 -- "$@" 3<${quoteWord(file)}`,
    ].join('\n');
  }

  /** The end of the holder is the end of every process inside. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.listener?.close();
    this.proxy.close();

    for (const child of this.children) child.kill('SIGKILL');
    for (const resolve of this.dials.values()) resolve(undefined);

    await Promise.all(this.exits);
  }

  /** Undefined if nothing listens there on their loopback. */
  private connect(host: string, port: number): Promise<Socket | undefined> {
    if (this.isClosed) return Promise.resolve(undefined);

    const dial: Dial = { id: (this.dialled += 1), host, port };

    return new Promise((resolve) => {
      this.dials.set(dial.id, resolve);
      this.connector?.send(dial);
    });
  }

  private processes(): string[] {
    const table = `/proc/${this.holderId}/root/proc`;

    try {
      const ids = this.isClosed ? [] : readdirSync(table).filter((name) => /^\d+$/.test(name));

      return ids.map((id) => `${table}/${id}`);
    } catch {
      return [];
    }
  }

  private async start({ environment, roots, folder, connector }: EnclosureOptions): Promise<void> {
    const { PATH = '' } = environment;
    const bwrap = findProgram('bwrap', 'bubblewrap', PATH, roots);
    const nsenter = findProgram('nsenter', 'util-linux', `${PATH}:/usr/bin:/bin`, roots);
    const script = connector ?? createRequire(import.meta.url).resolve('./connector.mjs');

    // With `--dev` bubblewrap would nest a second user namespace, from which the network is not to be had.
    const holder = this.spawn('pipe', bwrap, [
      ...['--unshare-user', '--unshare-net', '--unshare-pid', '--unshare-ipc', '--as-pid-1'],
      ...['--dev-bind', '/', '/', '--proc', '/proc', '--die-with-parent', '--json-status-fd', '3'],
      ...['/bin/sh', '-c', HOLD, 'berth-sandbox'],
    ]);

    const status = holder.stdio[3] instanceof Socket ? holder.stdio[3] : undefined;
    const [info] = await Promise.all([firstData(status), firstData(holder.stdout)]);
    if (this.isClosed) return;

    this.holderId = Number(/\d+/.exec(info)?.[0]);
    this.since = readProcess(this.holderId)?.startedAt;

    const enter = ['-t', String(this.holderId), '--preserve-credentials', '-U', '-n'];

    this.entrance = [nsenter, ...enter, '-p', '-m', '-i', bwrap];
    this.connector = this.spawn('ipc', nsenter, [...enter, process.execPath, script, folder]);
    this.listener = await this.hear(this.connector);
    this.listener
      .on('error', () => undefined)
      .on('connection', (socket) => {
        socket.allowHalfOpen = true;
        this.proxy.accept(socket, this.gates.get(socket.localAddress ?? ''));
      });

    const address = this.listener.address();
    this.proxyPort = typeof address === 'object' && address ? address.port : 0;
  }

  private hear(connector: ChildProcess): Promise<Server> {
    return new Promise((resolve) => {
      connector.on('message', (id, handle) => {
        if (handle instanceof Server) resolve(handle);

        this.dials.get(Number(id))?.(handle instanceof Socket ? handle : undefined);
        this.dials.delete(Number(id));
      });
    });
  }

  private spawn(channel: 'pipe' | 'ipc', file: string, args: readonly string[]): ChildProcess {
    const child = spawn(file, args, {
      cwd: '/',
      // In an Electron program, Node is that program itself.
      env: { ELECTRON_RUN_AS_NODE: '1' },
      stdio: ['pipe', 'pipe', 'pipe', channel],
      // The connector has to outlive an editor that kills Berth's whole process group.
      detached: true,
    });

    let said = '';

    const lose = (): void => {
      this.lost.reject(cannotStart(said));
      void this.close();
    };

    child.stderr?.on('data', (data) => (said = (said + String(data)).slice(0, SAID_CHARACTERS)));
    child.on('error', ({ message }) => (said += message));

    this.children.push(child);
    this.exits.push(new Promise((resolve) => child.once('close', lose).once('close', resolve)));

    return child;
  }
}
