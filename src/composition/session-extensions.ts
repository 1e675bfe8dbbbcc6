import type { PermissionGate } from '../domain/permissions/permission-gate.js';
import type { Arrival } from '../domain/runtime/reception.js';
import { CommandRegistry } from '../domain/session/commands/command-registry.js';
import { ServerPool } from '../domain/tools/mcp/server-pool.js';
import { PromptLibrary } from '../domain/tools/skills/prompt-library.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './disposer.js';
import type { SessionClients } from './session-clients.js';
import type { Foundation } from './session-foundation.js';

interface Extensions {
  readonly mcp: ServerPool;
  readonly library: PromptLibrary;
  readonly registry: CommandRegistry;
}

interface Parts extends Foundation {
  readonly gate: PermissionGate;
  readonly clients: SessionClients;
}

/** What the user adds to a session: MCP servers, Markdown commands and skills. */
export function createExtensions(
  { clock, limits, journal: recorder, gate, clients }: Parts,
  { disk }: Adapters,
  { configuration }: Arrival,
  disposer: Disposer,
): Extensions {
  const workspace = clients.openersWorkspace;
  const mcp = new ServerPool({ recorder, clock, limits });

  disposer.add(() => mcp.dispose());

  const library: PromptLibrary = new PromptLibrary({
    disk,
    limits,
    recorder,
    home: configuration.home,
    userHome: configuration.userHome,
    project: workspace.disk && workspace.cwd,
    hiddenFiles: () => gate.hiddenFiles(workspace),
    isReserved: (name) => registry.isBuiltIn(name),
  });

  const registry = new CommandRegistry([library]);

  return { mcp, library, registry };
}
