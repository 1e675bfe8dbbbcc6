import { randomUUID } from 'node:crypto';
import { abortable, cancelled, Sequencer } from '../../../domain/base/async.js';
import { messageOf } from '../../../domain/base/failure.js';
import type { Homes } from '../../../domain/setup/places.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Configuration, Environment } from '../../../ports/configuration.js';
import type {
  ConfinedRequest,
  Obstacle,
  SandboxPolicy,
  SandboxPort,
} from '../../../ports/sandbox.js';
import type { RunningCommand, TerminalPort } from '../../../ports/terminal.js';
import { realPathOf } from '../files/real-path.js';
import { ProcessTree } from '../terminal/process-tree.js';
import { CacheLinks, cacheVariables } from './caches.js';
import { ConfinedCommand } from './confined-command.js';
import { entryAt, holds, realPath } from './disk.js';
import type { Enclosure, EnclosureOptions } from './enclosure.js';
import { Launcher } from './launcher.js';
import { Layout } from './layout.js';
import { Namespaces } from './namespaces.js';
import { Obstructed } from './obstacles.js';
import { makeOwnFolders, type OwnFolders, restoreOwnFolders } from './own-folders.js';
import { removeTree } from './remove-tree.js';
import { StandIns } from './stand-ins.js';
import { Survey } from './survey.js';
import { Sweeper } from './sweeper.js';
import { toolchainsOf, withToolSettings } from './toolchains.js';
import { tryTerminal } from './trial.js';

const ENDED =
  '[The sandbox was ended from outside, and this with it. The next command starts a new one.]';

export interface LocalSandboxOptions {
  readonly configuration: Homes & Pick<Configuration, 'childEnvironment' | 'limits'>;
  /** A folder in Berth's home that commands may read. */
  readonly keptOutput?: string;
  readonly clock: ClockPort;
  /** By default, the one that the build puts beside this code. */
  readonly connector?: string;
}

/** What is made once for a session. */
interface Parts {
  readonly folders: OwnFolders;
  readonly standIns: StandIns;
  readonly cacheLinks: CacheLinks;
  readonly sweeper: Sweeper;
}

interface Opened extends Parts {
  readonly enclosure: Enclosure;
  /** The terminal's. */
  readonly environment: Environment;
}

async function openEnclosure(options: EnclosureOptions, signal: AbortSignal): Promise<Enclosure> {
  if (process.platform === 'linux') return Namespaces.open(options, signal);

  const { Seatbelt } = await import('./seatbelt.js');

  return new Seatbelt(options);
}

/** Confines commands on this machine, through whichever terminal runs them. */
export class LocalSandbox implements SandboxPort {
  private readonly steps = new Sequencer();
  private readonly environments = new WeakMap<TerminalPort, Environment | Obstructed>();
  private readonly ending = new AbortController();
  private parts?: Parts;
  private enclosure?: Enclosure;
  private survey?: Survey;
  /** What kept a command from starting, and would the next. */
  private obstruction?: Obstructed;
  private isUsed = false;

  constructor(private readonly options: LocalSandboxOptions) {}

  async obstacleTo(
    terminal: TerminalPort,
    roots: readonly string[],
    signal: AbortSignal,
  ): Promise<Obstacle | undefined> {
    try {
      await this.step(signal, async () => {
        await this.open(terminal, await Promise.all(roots.map((root) => realPathOf(root))), signal);
      });

      return undefined;
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Obstructed) return error.obstacle;

      return {
        cause: `The sandbox could not be tried: ${messageOf(error)}`,
        remedy: 'It is tried again for the next command.',
      };
    }
  }

  async start(
    terminal: TerminalPort,
    request: ConfinedRequest,
    signal: AbortSignal,
  ): Promise<RunningCommand> {
    const { clock, configuration } = this.options;
    const { policy, onSetAside } = request;
    const opened = await this.step(signal, () => this.open(terminal, policy.roots, signal));
    const { enclosure, sweeper, folders } = opened;
    const environment = policy.publicVariables(opened.environment);
    const layOut = (): Promise<Layout> => this.layOut(policy, environment, folders);
    const launcher = new Launcher(folders.session);
    const mark = randomUUID();
    const tree = new ProcessTree({ leaders: [], mark, since: enclosure.since });
    let layout: Layout | undefined;

    const finish = async (): Promise<void> => {
      launcher.remove();
      if (layout) await sweeper.ended();
    };

    try {
      this.isUsed = true;
      layout = await sweeper.begin(layOut, { enclosure, onSetAside });

      const { view } = layout;
      const cwd = realPath(request.cwd) ?? request.cwd;
      const equipped = await this.equip(layout, { ...opened, environment }, cwd, signal);

      const variables = {
        ...withToolSettings(equipped, await enclosure.proxyFor(request.mayReach)),
        ...request.variables,
        BERTH_COMMAND: (environment.BERTH_COMMAND ?? '') + mark,
      };

      launcher.write(enclosure, { view, variables, cwd });

      return new ConfinedCommand(
        await terminal.start({ ...request, launcher: launcher.file }, signal),
        {
          endTree: () => tree.end(clock, configuration.limits.killGraceSeconds * 1000),

          afterExit: async () => {
            await finish().catch(() => undefined);
            if (!enclosure.isAlive && !this.ending.signal.aborted)
              request.onOutput(`\n${ENDED}\n`, false);
          },
        },
      );
    } catch (error) {
      await finish();
      throw error;
    }
  }

  async excuse(paths?: readonly string[]): Promise<() => Promise<void>> {
    const real =
      paths && (await Promise.all(paths.map((path) => realPathOf(path).catch(() => path))));

    return this.parts?.sweeper.excuse(real) ?? (() => Promise.resolve());
  }

  async dispose(): Promise<void> {
    this.ending.abort();
    await this.steps.run(() => this.enclosure?.close());
    if (!this.parts) return;

    await this.parts.sweeper.close();
    await removeTree(this.parts.folders.session);
  }

  private step<T>(signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const done = this.steps.run(() => {
      signal.throwIfAborted();
      if (this.ending.signal.aborted) throw cancelled();

      return work();
    });

    return abortable(done, signal);
  }

  /** Starts what is not running, and tries a terminal that is new. */
  private async open(
    terminal: TerminalPort,
    roots: readonly string[],
    signal: AbortSignal,
  ): Promise<Opened> {
    const { configuration, clock, connector } = this.options;
    const [cwd = '/'] = roots;
    let environment = this.obstruction ?? this.environments.get(terminal);

    if (environment instanceof Obstructed) throw environment;
    this.checkRoots(roots);

    const parts = (this.parts ??= await this.makeParts(cwd));
    const folder = parts.folders.session;

    await restoreOwnFolders(parts.folders);

    if (!this.enclosure?.isAlive) {
      const options = { environment: configuration.childEnvironment, roots, folder, connector };

      this.enclosure = await openEnclosure(options, signal);
    }

    const { enclosure } = this;

    try {
      environment ??= await tryTerminal({ terminal, enclosure, folder, cwd, clock }, signal);
      this.environments.set(terminal, environment);
    } catch (error) {
      if (error instanceof Obstructed) this.environments.set(terminal, error);
      if (!this.isUsed) await enclosure.close();

      throw error;
    }

    return { ...parts, enclosure, environment };
  }

  private checkRoots(roots: readonly string[]): void {
    const { home, userHome = '/' } = this.options.configuration;

    for (const root of roots) {
      if (holds(root, realPath(userHome) ?? userHome) || holds(realPath(home) ?? home, root)) {
        throw new Obstructed({
          cause: `${root} holds your home folder, or lies in Berth's.`,
          remedy: "Open a project's own folder.",
        });
      }

      // In a user namespace, root has no say over what others own.
      if (process.getuid?.() === 0 && entryAt(root)?.uid) {
        throw new Obstructed({
          cause: `Berth runs as root, and ${root} belongs to another user.`,
          remedy: 'Run Berth as that user.',
        });
      }
    }
  }

  private async makeParts(project: string): Promise<Parts> {
    const { configuration, clock } = this.options;
    const folders = await makeOwnFolders(configuration.home, project, clock.now());

    return {
      folders,
      standIns: new StandIns(folders.session),
      cacheLinks: new CacheLinks(folders),
      sweeper: new Sweeper(folders.setAside, clock),
    };
  }

  private async layOut(
    policy: SandboxPolicy,
    environment: Environment,
    { home, temporary, caches }: OwnFolders,
  ): Promise<Layout> {
    const { configuration, keptOutput, clock } = this.options;
    const userHome = realPath(configuration.userHome ?? '/') ?? '/';
    const roots = [...policy.roots, ...policy.namedRoots];
    const toolchains = toolchainsOf(environment, { ...configuration, home }, roots).concat(
      keptOutput ?? [],
    );

    this.survey ??= new Survey(policy, clock);
    this.survey.beginRound(policy);

    try {
      return await Layout.of(this.survey, {
        userHome,
        berthHome: home,
        temporary,
        caches,
        toolchains,
      });
    } catch (error) {
      if (error instanceof Obstructed) this.obstruction = error;

      throw error;
    }
  }

  /** Gives a command what ordinary tools need. Resolves to its variables. */
  private equip(
    layout: Layout,
    opened: Opened,
    cwd: string,
    signal: AbortSignal,
  ): Promise<Environment> {
    const { enclosure, environment: variables, folders, standIns, cacheLinks } = opened;

    return this.step(signal, async () => {
      const ending = this.ending.signal;
      const forGit = await standIns.addTo(layout, { enclosure, variables, signal: ending });

      await cacheLinks.update(enclosure, { view: layout.view, variables, cwd }, ending);

      return {
        ...variables,
        ...forGit,
        ...cacheVariables(folders.caches, variables),
        ...cacheLinks.coverStore(layout.view, variables),
      };
    });
  }
}
