import { WorkInProgress } from '../../base/async.js';
import type { Workspace } from '../../workspace/workspace.js';
import type { Tool } from '../tool.js';
import type { ModelNote, ToolSource } from '../toolbox.js';
import { McpServers } from './mcp-servers.js';
import type { ServerGroupDependencies } from './server-group.js';

/**
 * A session's MCP servers. They run with one client's environment and keys, so a turn has those of
 * its own workspace, and clients share them only if their setups are the same.
 */
export class ServerPool implements ToolSource {
  private readonly byIdentity = new Map<string, McpServers>();
  private readonly closing = new WorkInProgress();
  private isDisposed = false;

  constructor(private readonly dependencies: Omit<ServerGroupDependencies, 'port'>) {}

  /** Whether `keepOnly` would stop any. */
  hasOtherThan(workspaces: readonly Workspace[]): boolean {
    return this.otherThan(workspaces).length > 0;
  }

  /** Undefined if the workspace has none. */
  serversOf({ mcp }: Workspace): McpServers | undefined {
    if (!mcp || this.isDisposed) return undefined;

    const servers =
      this.byIdentity.get(mcp.identity) ??
      new McpServers(mcp.servers, { ...this.dependencies, port: mcp.port });

    this.byIdentity.set(mcp.identity, servers);

    return servers;
  }

  async prepare(signal: AbortSignal, workspace: Workspace): Promise<void> {
    await this.serversOf(workspace)?.prepare(signal);
  }

  tools(workspace: Workspace): readonly Tool[] {
    return this.serversOf(workspace)?.tools() ?? [];
  }

  notes(workspace: Workspace): readonly ModelNote[] {
    return this.serversOf(workspace)?.notes() ?? [];
  }

  /** Stops the servers of all other workspaces. They start afresh if they are used again. */
  keepOnly(workspaces: readonly Workspace[]): void {
    for (const [identity, servers] of this.otherThan(workspaces)) {
      this.byIdentity.delete(identity);
      this.closing.add(servers.dispose());
    }
  }

  async dispose(): Promise<void> {
    this.isDisposed = true;
    this.keepOnly([]);

    await this.closing.ended();
  }

  private otherThan(workspaces: readonly Workspace[]): [string, McpServers][] {
    const kept = new Set(workspaces.map(({ mcp }) => mcp?.identity));

    return [...this.byIdentity].filter(([identity]) => !kept.has(identity));
  }
}
