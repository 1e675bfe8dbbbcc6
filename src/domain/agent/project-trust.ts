import type { Hook, ProjectOffer } from '../../ports/configuration.js';
import type { Grant, GrantStorePort } from '../../ports/grant-store.js';
import { abortable, Sequencer } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import { code, count } from '../base/text/format.js';
import { keyOf } from '../permissions/grant.js';
import { fileTrustedBy, trustGrant } from '../permissions/trust-grant.js';
import { realPathOf } from '../permissions/workspace-paths.js';
import type { SetupFile, SetupSource } from '../setup/setup-files.js';
import { rivalOf, type ServerPool } from '../tools/mcp/server-pool.js';
import type { ToolSource } from '../tools/toolbox.js';
import { displayPath } from '../workspace/paths.js';
import type { Workspace } from '../workspace/workspace.js';

interface ProjectTrustDependencies {
  /** As they were when the session opened. */
  readonly offers: readonly ProjectOffer[];
  readonly readOffers: () => Promise<readonly ProjectOffer[]>;
  readonly grants: GrantStorePort;
  readonly servers: ServerPool;
  readonly recorder: Recorder;
}

function keyOfOffer(offer: ProjectOffer): string {
  return keyOf(trustGrant(offer));
}

function runsAnything({ hooks, servers }: ProjectOffer): boolean {
  return hooks.length + servers.length > 0;
}

/** Decides which of a project's hooks and servers are in use. Nothing else lets them start. */
export class ProjectTrust implements ToolSource, SetupSource {
  private offers: readonly ProjectOffer[];
  private stored: readonly Grant[] = [];
  /** The offers that the user has heard of. */
  private readonly named = new Set<string>();
  private readonly steps = new Sequencer();

  constructor(private readonly dependencies: ProjectTrustDependencies) {
    this.offers = dependencies.offers;
  }

  get hooks(): Hook[] {
    return this.trusted.flatMap(({ hooks }) => hooks);
  }

  get trusted(): ProjectOffer[] {
    return this.offers.filter((offer) => this.isTrusted(offer));
  }

  get untrusted(): ProjectOffer[] {
    return this.offers.filter((offer) => runsAnything(offer) && !this.isTrusted(offer));
  }

  /** Puts into effect what the store now says. If that cannot be read, nothing is trusted. */
  async update(workspace: Workspace): Promise<void> {
    if (this.offers.length === 0 && this.stored.length === 0) return;

    await this.steps.run(async () => {
      const { grants, servers } = this.dependencies;

      this.stored = await realPathOf(workspace, workspace.cwd)
        .then((project) => grants.list(project))
        .catch(() => []);

      servers.setProjectServers(this.trusted.flatMap((offer) => offer.servers));
    });
  }

  /** The same, after reading the project's files again. */
  async reread(workspace: Workspace): Promise<void> {
    const fresh = await this.dependencies.readOffers();

    // A server goes on running for as long as it is the same object.
    this.offers = fresh.map(
      (offer) => this.trusted.find((old) => keyOfOffer(old) === keyOfOffer(offer)) ?? offer,
    );

    await this.update(workspace);
  }

  /** Stores trust in exactly these contents, in place of any in what their files held before. */
  async trust(shown: readonly ProjectOffer[], workspace: Workspace): Promise<void> {
    const { grants } = this.dependencies;
    const project = await realPathOf(workspace, workspace.cwd);

    for (const grant of await grants.list(project)) {
      if (shown.some(({ path }) => path === fileTrustedBy(grant)))
        await grants.remove(project, grant);
    }

    for (const offer of shown) await grants.add(project, trustGrant(offer));

    await this.update(workspace);
  }

  /** The user need not be told of these again. */
  markNamed(offers: readonly ProjectOffer[]): void {
    for (const offer of offers) this.named.add(keyOfOffer(offer));
  }

  hasLapsed(grant: Grant): boolean {
    return !this.offers.some((offer) => keyOfOffer(offer) === keyOf(grant));
  }

  async prepare(signal: AbortSignal, workspace: Workspace): Promise<void> {
    if (this.offers.length === 0) return;

    // While a file cannot be read, what was trusted stays in use, and so its guards hold.
    await abortable(
      this.reread(workspace).catch(() => this.update(workspace)),
      signal,
    );

    for (const offer of this.untrusted.filter((each) => !this.named.has(keyOfOffer(each)))) {
      const file = code(displayPath(workspace.cwd, offer.path));
      const what =
        offer.hooks.length > 0
          ? count(offer.hooks.length, 'hook')
          : count(offer.servers.length, 'MCP server');

      this.dependencies.recorder.emit({
        type: 'notice',
        notice: {
          severity: 'warning',
          title: `${file} has ${what}, not in use: ${this.whyNot(offer)}.`,
          description: '/trust shows what would run, and asks.',
        },
      });
    }

    this.markNamed(this.untrusted);
  }

  async setupFiles(workspace: Workspace): Promise<readonly SetupFile[]> {
    await this.reread(workspace).catch(() => undefined);

    return this.offers.map((offer): SetupFile => {
      const { path, kind, servers, problem = 'it has nothing to run' } = offer;
      if (!runsAnything(offer)) return { kind, path, unused: problem };
      if (!this.isTrusted(offer))
        return { kind, path, unused: `${this.whyNot(offer)}. See /trust` };

      const left = servers.filter((server) => rivalOf(server, workspace.mcp?.servers ?? []));
      const names = left.map(({ name }) => code(name)).join(', ');

      return { kind, path, note: names && `without ${names}, as you have a server of that name` };
    });
  }

  private isTrusted(offer: ProjectOffer): boolean {
    return this.stored.some((grant) => keyOf(grant) === keyOfOffer(offer));
  }

  private whyNot({ path }: ProjectOffer): string {
    return this.stored.some((grant) => fileTrustedBy(grant) === path)
      ? 'it has changed since you trusted it'
      : 'you have not trusted it';
  }
}
