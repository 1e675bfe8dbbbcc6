import type { ClockPort } from '../../../ports/clock.js';
import type { McpServer } from '../../../ports/configuration.js';
import type { McpSignIns } from '../../../ports/mcp.js';
import { abortable, sleep, withChildAbort } from '../../base/async.js';
import type { Recorder } from '../../base/events/recorder.js';
import type { Limits } from '../../base/limits.js';
import type { McpSetup } from '../../workspace/workspace.js';
import type { Tool } from '../tool.js';
import type { ModelNote } from '../toolbox.js';
import { mcpTool, type ServerTool } from './mcp-tool.js';
import { prefixOf, promptsOf, type ServerPrompt } from './prompts.js';
import { resourceTools } from './resource-tools.js';
import { ServerLink, sortedByName, type ServerState } from './server-link.js';
import { validNames } from './tool-schema.js';

export interface ServerGroupDependencies extends Pick<McpSetup, 'port' | 'fill'> {
  readonly recorder: Recorder;
  readonly clock: ClockPort;
  readonly limits: Limits;
  readonly onPromptsChanged: () => void;
}

const HEADLINES = {
  starting: 'is still starting, so its tools are missing for now',
  failed: 'failed to start, so its tools are missing',
  stopped: 'stopped, and the next call of one of its tools starts it afresh',
};

function headlineOf({ restartsItself }: ServerLink, phase: keyof typeof HEADLINES): string {
  return phase === 'stopped' && !restartsItself
    ? "stopped. It is the project's, so it starts again only when the user reconnects it"
    : HEADLINES[phase];
}

function toolsOf(link: ServerLink): ServerTool[] {
  return [...link.tools, ...resourceTools(link).filter(({ name }) => link.enables(name))];
}

/** The servers of one session, started together, and the tools that they offer. */
export class ServerGroup {
  links: readonly ServerLink[] = [];
  readonly signIns: McpSignIns | undefined;
  private waitEnds = 0;
  private offered: readonly Tool[] | undefined;
  private readonly told = new WeakSet<ServerState>();
  private toldOfSurplus = false;

  constructor(
    servers: readonly McpServer[],
    private readonly dependencies: ServerGroupDependencies,
  ) {
    this.signIns = dependencies.port.signIns;
    void this.change(servers);
  }

  /** Starts those of these that are new. Resolves once all others have stopped. */
  async change(servers: readonly McpServer[]): Promise<void> {
    const { dependencies, links: before } = this;
    const { clock, limits } = dependencies;
    const onToolsChanged = (): void => (this.offered = undefined);

    this.waitEnds = clock.now() + limits.mcpWaitSeconds * 1000;
    this.links = sortedByName(servers).map(
      (server) =>
        before.find((link) => link.written === server) ??
        new ServerLink(server, { ...dependencies, onToolsChanged }),
    );

    const dropped = before.filter((link) => !this.links.includes(link));

    for (const link of this.links) if (!before.includes(link)) link.start();
    onToolsChanged();
    if (dropped.length > 0) dependencies.onPromptsChanged();

    await Promise.all(dropped.map((link) => link.close()));
  }

  /** Waits for servers that are still in their first seconds, then tells the user what is new. */
  async prepare(signal: AbortSignal): Promise<void> {
    await this.waitFor(this.links, this.waitEnds - this.dependencies.clock.now(), signal);
    await this.followSignIns(signal);

    for (const link of this.links.filter(({ state }) => !this.told.has(state))) {
      const { name, state, problem = '' } = link;

      this.told.add(state);

      if (state.phase !== 'ready') {
        this.warn(
          `The MCP server "${name}" ${headlineOf(link, state.phase)}.`,
          `${problem}\n/mcp shows and reconnects the servers.`,
        );
      }
    }

    if (this.surplus && !this.toldOfSurplus) {
      this.warn(this.surplus, 'Turn off a server, or raise limits.mcpTools.');
    }
    this.toldOfSurplus = this.surplus !== undefined;
  }

  /** Starts these servers afresh, and waits a while for them. */
  async reconnect(links: readonly ServerLink[], signal: AbortSignal): Promise<void> {
    for (const link of links) link.start();

    await this.waitFor(links, this.dependencies.limits.mcpWaitSeconds * 1000, signal);
  }

  /** Reconnects the servers that the user has since signed in to, or out of, somewhere else. */
  async followSignIns(signal: AbortSignal): Promise<void> {
    const asking = this.links.map(async ({ server }) => this.signIns?.hasChanged(server));
    const changes = await abortable(Promise.all(asking), signal);

    await this.reconnect(
      this.links.filter(
        (link, index) => changes[index] && !link.isInCall && link.state.phase !== 'starting',
      ),
      signal,
    );
  }

  tools(): readonly Tool[] {
    return (this.offered ??= this.buildTools());
  }

  prompts(): ServerPrompt[] {
    const { clock, limits } = this.dependencies;

    return this.links.flatMap((link) => promptsOf(link, clock, limits));
  }

  /** Waits for the server that a command is named after, or else for all as long as a turn would. */
  async awaitPrompt(command: string, signal: AbortSignal): Promise<void> {
    const { clock, limits } = this.dependencies;
    const named = this.links.filter((link) => command.startsWith(prefixOf(link)));

    await (named.length > 0
      ? this.waitFor(named, limits.mcpStartSeconds * 1000, signal)
      : this.waitFor(this.links, this.waitEnds - clock.now(), signal));
  }

  notes(): ModelNote[] {
    const notes = this.links.map((link) => {
      const { name, state, instructions } = link;
      const subject = `The MCP server "${name}"`;
      const cause = 'cause' in state ? ` ${state.cause}` : '';

      return {
        topic: `the MCP server "${name}"`,
        text:
          state.phase === 'ready'
            ? instructions && `${subject} says about its tools:\n${instructions}`
            : `${subject} ${headlineOf(link, state.phase)}.${cause}`,
      };
    });

    return [...notes, { topic: 'the number of MCP tools', text: this.surplus ?? '' }];
  }

  async close(): Promise<void> {
    await Promise.all(this.links.map((link) => link.close()));
  }

  /** The most tools that one server may offer, so that a large one crowds out no small one. */
  private get share(): number {
    const counts = this.links.map((link) => toolsOf(link).length).sort((a, b) => a - b);
    let room = this.dependencies.limits.mcpTools;

    for (const [index, count] of counts.entries()) {
      const even = Math.floor(room / (counts.length - index));
      if (count > even) return even;

      room -= count;
    }

    return Infinity;
  }

  private get surplus(): string | undefined {
    const { share } = this;
    const names = this.links
      .filter((link) => toolsOf(link).length > share)
      .map(({ name }) => `"${name}"`);

    return names.length > 0
      ? `There are too many MCP tools, so only the first ${share} of ${names.join(' and ')} are offered.`
      : undefined;
  }

  private buildTools(): Tool[] {
    const { share } = this;

    const named = validNames(
      this.links.flatMap((link) =>
        toolsOf(link)
          .slice(0, share)
          .map((tool) => ({ link, tool })),
      ),
      ({ link, tool }) => `mcp__${link.name}__${tool.name}`,
      ({ link, tool }) => JSON.stringify([link.name, tool.name]),
    );

    return [...named].map(([name, { link, tool }]) =>
      mcpTool(name, link, tool, this.dependencies.limits),
    );
  }

  private async waitFor(
    links: readonly ServerLink[],
    ms: number,
    signal: AbortSignal,
  ): Promise<void> {
    const starting = links.filter(({ state }) => state.phase === 'starting');
    if (ms <= 0 || starting.length === 0) return;

    await withChildAbort(signal, async (waiting) => {
      const started = Promise.all(starting.map((link) => link.started));

      await Promise.race([started, sleep(this.dependencies.clock, ms, waiting.signal)]);
      waiting.abort();
    });
  }

  private warn(title: string, description: string): void {
    this.dependencies.recorder.emit({
      type: 'notice',
      notice: { severity: 'warning', title, description },
    });
  }
}
