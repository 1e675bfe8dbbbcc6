import type { Container, ContainerModule } from 'inversify';
import type { Client } from '../domain/agent/agent-run.js';
import type { Opening } from '../domain/runtime/opening.js';
import type { LoadedSession } from '../domain/runtime/session-opener.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import { FileSystemPort } from '../ports/file-system.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { McpPort } from '../ports/mcp.js';
import { TerminalPort } from '../ports/terminal.js';
import type { Adapters } from './adapters.js';
import { token, Disposer, createContainer, getterOf, bindings } from './container.js';
import { chosenFiles, chosenTerminal, chosenServers } from './workspace-choice.js';

const ClientKey = token<Client>('Client');

/** Gives each client of one session a container of its own, and remembers whose a workspace is. */
export class Clients {
  readonly opener: Client;

  private readonly openings = new WeakMap<Workspace, Opening>();

  constructor(
    private readonly session: Container,
    private readonly adapters: Adapters,
    private readonly loaded: LoadedSession,
    private readonly terminals: Disposer,
  ) {
    this.opener = this.create(loaded.opening);
  }

  create(opening: Opening): Client {
    const container = createContainer([this.bindingsFor(opening)], this.session);
    const client = getterOf(container)(ClientKey);

    this.openings.set(client.workspace, opening);

    return client;
  }

  openingOf(workspace: Workspace): Opening {
    return this.openings.get(workspace) ?? this.loaded.opening;
  }

  private bindingsFor(opening: Opening): ContainerModule {
    const { adapters, loaded, terminals } = this;
    const { cwd } = loaded.state;
    const { isLocal } = loaded.opening;

    // A client that joins from another folder still works in the session's.
    const here = { ...opening, cwd, isLocal };

    return bindings(({ value }) => {
      value(FileSystemPort, () => chosenFiles(adapters, opening));
      value(TerminalPort, () => chosenTerminal(adapters, opening, terminals));
      value(McpPort, () => adapters.mcpFor(here));

      value(ClientKey, (get) => ({
        clientId: opening.clientId,
        model: opening.model,
        workspace: {
          cwd,
          roots: [...new Set([cwd, ...opening.additionalRoots])],
          files: get(FileSystemPort),
          locks: adapters.locks,
          terminal: get(TerminalPort),
          disk: isLocal ? get(LocalDiskPort) : undefined,
          web: adapters.webFor?.(opening),
          mcp: chosenServers(here, get(McpPort)),
          allow: opening.request.allow,
        },
      }));
    });
  }
}
