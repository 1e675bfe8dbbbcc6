import type { McpServer } from '../../../ports/configuration.js';
import { abortable } from '../../base/async.js';
import type { Tool } from '../tool.js';
import type { ModelNote } from '../toolbox.js';
import type { ServerGroup, ServerGroupDependencies } from './server-group.js';

/** The MCP servers of one setup. Their code is loaded when they are started. */
export class McpServers {
  private readonly servers: readonly McpServer[];
  private group: ServerGroup | undefined;
  private loading: Promise<ServerGroup | undefined> | undefined;
  private isDisposed = false;

  /** Of several servers with one name, the last stands. */
  constructor(
    servers: readonly McpServer[],
    private readonly dependencies: ServerGroupDependencies,
  ) {
    const byName = new Map(servers.map((server) => [server.name, server]));

    this.servers = [...byName.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Sets the servers going, once. Resolves without waiting for them, to nothing once disposed of. */
  start(): Promise<ServerGroup | undefined> {
    return (this.loading ??= this.load());
  }

  async prepare(signal: AbortSignal): Promise<void> {
    const group = await abortable(this.start(), signal);

    await group?.prepare(signal);
  }

  tools(): readonly Tool[] {
    return this.group?.tools() ?? [];
  }

  notes(): readonly ModelNote[] {
    return this.group?.notes() ?? [];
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
