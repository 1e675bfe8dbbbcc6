import type { McpServer } from '../../../ports/configuration.js';
import { abortable, WorkInProgress } from '../../base/async.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Tool } from '../tool.js';
import type { ModelNote, ToolSource } from '../toolbox.js';
import type { ServerPrompt } from './prompts.js';
import type { ServerGroup, ServerGroupDependencies } from './server-group.js';

/** The user's own server whose tools, or the rules about them, a project's could be taken for. */
export function rivalOf(server: McpServer, own: readonly McpServer[]): McpServer | undefined {
  const prefixOf = ({ name }: McpServer): string => `${name.replace(/[^\w-]/g, '_')}__`;
  const prefix = prefixOf(server);

  return own.find((each) => prefix.startsWith(prefixOf(each)) || prefixOf(each).startsWith(prefix));
}

/** The MCP servers of one setup. Their code is loaded when they are started. */
class LazyServerGroup {
  /** Absent until they have been started. */
  group: ServerGroup | undefined;
  private loading: Promise<ServerGroup | undefined> | undefined;
  private isDisposed = false;

  constructor(
    private readonly own: readonly McpServer[],
    private readonly ofProject: () => readonly McpServer[],
    private readonly dependencies: ServerGroupDependencies,
  ) {}

  get servers(): McpServer[] {
    return [...this.own, ...this.ofProject().filter((server) => !rivalOf(server, this.own))];
  }

  /** Sets the servers going, once. Resolves without waiting for them, to nothing once disposed of. */
  start(): Promise<ServerGroup | undefined> {
    return (this.loading ??= this.load());
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;
    await this.group?.close();
  }

  private async load(): Promise<ServerGroup | undefined> {
    const { ServerGroup } = await import('./server-group.js');
    if (!this.isDisposed) this.group = new ServerGroup(this.servers, this.dependencies);

    return this.group;
  }
}

/**
 * A session's MCP servers. They run with one client's environment and keys, so a turn has those of
 * its own workspace, and clients share them only if their setups are the same.
 */
export class ServerPool implements ToolSource {
  onPromptsChanged: (() => void) | undefined;
  private readonly byIdentity = new Map<string, LazyServerGroup>();
  private ofProject: readonly McpServer[] = [];
  private readonly closing = new WorkInProgress();
  private isDisposed = false;

  constructor(
    private readonly dependencies: Omit<
      ServerGroupDependencies,
      'port' | 'fill' | 'onPromptsChanged'
    >,
  ) {}

  /** Whether `keepOnly` would stop any. */
  hasOtherThan(workspaces: readonly Workspace[]): boolean {
    return this.otherThan(workspaces).length > 0;
  }

  /** Gives every workspace these too, in place of those before. The others go on running. */
  setProjectServers(servers: readonly McpServer[]): void {
    const old = this.ofProject;
    if (servers.length === old.length && servers.every((each, at) => each === old[at])) return;

    this.ofProject = servers;

    for (const { group, servers: all } of this.byIdentity.values()) {
      if (group) this.closing.add(group.change(all));
    }
  }

  /** Undefined if the workspace has none. */
  serversOf({ mcp }: Workspace): LazyServerGroup | undefined {
    if (!mcp || this.isDisposed) return undefined;
    if (mcp.servers.length + this.ofProject.length === 0) return undefined;

    const servers =
      this.byIdentity.get(mcp.identity) ??
      new LazyServerGroup(mcp.servers, () => this.ofProject, {
        ...this.dependencies,
        port: mcp.port,
        fill: mcp.fill,
        onPromptsChanged: () => this.onPromptsChanged?.(),
      });

    this.byIdentity.set(mcp.identity, servers);

    return servers;
  }

  async prepare(signal: AbortSignal, workspace: Workspace): Promise<void> {
    const servers = this.serversOf(workspace);
    const group = servers && (await abortable(servers.start(), signal));

    await group?.prepare(signal);
  }

  tools(workspace: Workspace): readonly Tool[] {
    return this.serversOf(workspace)?.group?.tools() ?? [];
  }

  /** Those of every client. */
  prompts(): ServerPrompt[] {
    return [...this.byIdentity.values()].flatMap(({ group }) => group?.prompts() ?? []);
  }

  notes(workspace: Workspace): readonly ModelNote[] {
    return this.serversOf(workspace)?.group?.notes() ?? [];
  }

  /** Stops the servers of all other workspaces. They start afresh if they are used again. */
  keepOnly(workspaces: readonly Workspace[]): void {
    for (const [identity, servers] of this.otherThan(workspaces)) {
      this.byIdentity.delete(identity);
      this.closing.add(servers.dispose());
      if (!this.isDisposed && servers.group?.prompts().length) this.onPromptsChanged?.();
    }
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;
    this.keepOnly([]);

    await this.closing.ended();
  }

  private otherThan(workspaces: readonly Workspace[]): [string, LazyServerGroup][] {
    const kept = new Set(workspaces.map(({ mcp }) => mcp?.identity));

    return [...this.byIdentity].filter(([identity]) => !kept.has(identity));
  }
}
