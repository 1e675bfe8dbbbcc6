import { CommandRegistry } from '../domain/commands/command-registry.js';
import { McpServers } from '../domain/mcp/mcp-servers.js';
import type { PermissionGate } from '../domain/permissions/permission-gate.js';
import type { Arrival } from '../domain/runtime/reception.js';
import { PromptLibrary } from '../domain/skills/prompt-library.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import type { McpPort } from '../ports/mcp.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './disposer.js';
import type { Foundation } from './session-foundation.js';

/** What the client that opens a session brings to it. */
export interface Opener {
  readonly workspace: Workspace;
  readonly mcp: McpPort;
}

export interface Extensions {
  readonly mcp: McpServers;
  readonly library: PromptLibrary;
  readonly registry: CommandRegistry;
}

interface Parts extends Foundation {
  readonly gate: PermissionGate;
  readonly opener: Opener;
}

/** What the user adds to a session: MCP servers, Markdown commands and skills. */
export function createExtensions(
  { clock, limits, journal: recorder, gate, opener }: Parts,
  { disk }: Adapters,
  { configuration, request }: Arrival,
  disposer: Disposer,
): Extensions {
  const { workspace } = opener;
  const servers = [...configuration.mcpServers, ...request.mcpServers];
  const mcp = new McpServers(servers, { port: opener.mcp, recorder, clock, limits });

  disposer.add(() => mcp.dispose());

  const library: PromptLibrary = new PromptLibrary({
    disk,
    limits,
    recorder,
    home: configuration.home,
    userHome: configuration.userHome,
    project: workspace.disk && workspace.cwd,
    hiddenFiles: () => gate.hiddenFiles(workspace),
    isReserved: (name) => !registry.mayNameUserCommand(`/${name}`),
  });

  const registry = new CommandRegistry([library]);

  return { mcp, library, registry };
}
