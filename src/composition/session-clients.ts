import type { Client } from '../domain/agent/client.js';
import type { Arrival } from '../domain/runtime/reception.js';
import type { SessionSeed } from '../domain/runtime/session-opener.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import type { FileSystemPort } from '../ports/file-system.js';
import type { McpPort } from '../ports/mcp.js';
import type { TerminalPort } from '../ports/terminal.js';
import type { Adapters } from './adapters.js';
import type { Disposer } from './disposer.js';
import { chosenFiles, chosenServers, chosenTerminal } from './workspace-choice.js';

/** The ports that differ from client to client. */
export interface ClientPorts {
  readonly files: FileSystemPort;
  readonly terminal: TerminalPort;
  readonly mcp: McpPort;
}

/** Gives each client of one session its workspace, and remembers whose each one is. */
export class SessionClients {
  readonly openersWorkspace: Workspace;

  private readonly arrivals = new WeakMap<Workspace, Arrival>();

  constructor(
    private readonly adapters: Adapters,
    private readonly seed: SessionSeed,
    private readonly openersPorts: ClientPorts,
    private readonly disposer: Disposer,
  ) {
    this.openersWorkspace = this.clientFor(seed.arrival).workspace;
  }

  clientFor(arrival: Arrival): Client {
    const { adapters, seed } = this;
    const { cwd } = seed.state;
    const { isLocal } = seed.arrival;

    // A client that joins from another folder still works in the session's.
    const here = { ...arrival, cwd, isLocal };
    const { files, terminal, mcp } =
      arrival === seed.arrival ? this.openersPorts : this.joinersPorts(arrival, here);

    const workspace = {
      cwd,
      roots: [...new Set([cwd, ...arrival.additionalRoots])],
      files,
      locks: adapters.locks,
      terminal,
      disk: isLocal ? adapters.disk : undefined,
      web: adapters.webFor?.(arrival),
      mcp: chosenServers(here, mcp),
      allow: arrival.request.allow,
    };

    this.arrivals.set(workspace, arrival);

    return { clientId: arrival.clientId, workspace, model: arrival.model };
  }

  arrivalOf(workspace: Workspace): Arrival {
    return this.arrivals.get(workspace) ?? this.seed.arrival;
  }

  private joinersPorts(arrival: Arrival, here: Arrival): ClientPorts {
    return {
      files: chosenFiles(this.adapters, arrival),
      terminal: chosenTerminal(this.adapters, arrival, this.disposer),
      mcp: this.adapters.mcpFor(here),
    };
  }
}
