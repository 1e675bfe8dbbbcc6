import type { Container, ContainerModule } from 'inversify';
import type { Client } from '../domain/agent/agent-run.js';
import { abortable } from '../domain/base/async.js';
import { maskableIn } from '../domain/permissions/secrets.js';
import type { Opening } from '../domain/runtime/opening.js';
import type { LoadedSession } from '../domain/runtime/session-opener.js';
import { ownSkillFolders } from '../domain/setup/places.js';
import type { LinkSourceFor } from '../domain/view/prompt.js';
import { chooseFiles, withOwnFiles } from '../domain/workspace/editor-files.js';
import type { McpSetup, Workspace } from '../domain/workspace/workspace.js';
import type { FilledServer, McpServer } from '../ports/configuration.js';
import { FileSystemPort } from '../ports/file-system.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { McpPort } from '../ports/mcp.js';
import { TerminalPort } from '../ports/terminal.js';
import type { Adapters } from './adapters.js';
import { bindings, createContainer, Disposer, getterOf, token } from './container.js';

// The editor's capabilities choose each adapter once. If the editor then fails, so does the tool.

function chosenFiles(adapters: Adapters, opening: Opening): FileSystemPort {
  const { limits, home } = opening.configuration;
  const local = adapters.filesFor(limits);

  const project = chooseFiles({
    editor: adapters.beatsEditor?.files ? undefined : opening.editor.files,
    local,
    disk: opening.isLocal ? adapters.disk : undefined,
    clock: adapters.clock,
    limits,
  });

  return withOwnFiles(project, {
    local,
    folders: [home, ...ownSkillFolders(opening.configuration)],
    roots: [opening.cwd, ...opening.additionalRoots],
    sessions: adapters.outputs?.root,
  });
}

function chosenTerminal(adapters: Adapters, opening: Opening, disposer: Disposer): TerminalPort {
  const { terminal } = opening.editor;
  if (!terminal || adapters.beatsEditor?.terminal) return adapters.terminalFor(opening, disposer);

  const variables = adapters.variablesFor?.(opening);
  const passedVariables = opening.configuration.commandEnv;

  return {
    setsVariables: true,

    async start(request, signal) {
      // Its terminals may have the keys that Berth has, and the secrets that the user's shell has.
      const keyVariables = variables && (await abortable(variables.withheld(), signal));

      return terminal.start({ ...request, keyVariables, passedVariables }, signal);
    },
  };
}

async function filledServer(
  adapters: Adapters,
  opening: Opening,
  server: McpServer,
): Promise<FilledServer> {
  if (!server.source) return { server, secrets: [] };

  const { cwd, environment, configuration } = opening;
  const variables = adapters.variablesFor?.(opening);
  const { fillIn } = await import('../domain/tools/mcp/variables.js');

  const filled = await fillIn(server, {
    folder: cwd,
    userHome: configuration.userHome,
    own: environment,
    ofCommands: async (withKeys) =>
      (await (withKeys ? variables?.all() : variables?.forPrograms())) ??
      configuration.childEnvironment,
  });

  adapters.redactor.add(maskableIn(cwd, filled.secrets));

  return filled;
}

/** A program that the editor names would run here, and so see other files than its session. */
function fromAfar(server: McpServer): McpServer {
  const problem =
    "It is a program of the editor's machine, and Berth runs on a server. Offer it over HTTP.";

  return server.transport === 'stdio' ? { ...server, problem } : server;
}

function chosenServers(adapters: Adapters, opening: Opening, port: McpPort): McpSetup {
  const { configuration, request, environment } = opening;
  const given = opening.editor.isElsewhere ? request.mcpServers.map(fromAfar) : request.mcpServers;
  const servers = [...configuration.mcpServers, ...given];

  return {
    servers,
    port,
    fill: (server) => filledServer(adapters, opening, server),
    identity: JSON.stringify([servers, environment]),
  };
}

/** Where an attachment reads the files that a prompt links to. */
export function linkSourceOf(adapters: Adapters): LinkSourceFor {
  const { clock } = adapters;

  return async ({ cwd, limits }, services) => {
    const isLocal = !services.isElsewhere && (await adapters.disk.kindOf(cwd)) === 'folder';
    const disk = isLocal ? adapters.disk : undefined;
    const local = adapters.filesFor(limits);
    const editor = adapters.beatsEditor?.files ? undefined : services.files;

    return {
      cwd,
      disk,
      decoder: adapters.decoderFor(limits),
      mend: (start) => adapters.redactor.cutText(start),
      files: chooseFiles({ editor, local, disk, clock, limits }),
    };
  };
}

/** A session in use stays on the machine that has its folder, wherever a joining client is. */
function onSameMachine(joining: Opening, first: Opening): Opening {
  if (Boolean(joining.editor.isElsewhere) === Boolean(first.editor.isElsewhere)) return joining;

  const { isLocal, editor, additionalRoots } = first;

  return { ...joining, isLocal, additionalRoots, editor: editor.isElsewhere ? editor : {} };
}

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
    private readonly onThisMachine: Pick<Workspace, 'checkpoints' | 'sandbox'>,
  ) {
    this.opener = this.create(loaded.opening);
  }

  create(joining: Opening): Client {
    const opening = onSameMachine(joining, this.loaded.opening);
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
    const variables = adapters.beatsEditor?.terminal ? undefined : adapters.variablesFor?.(opening);
    const { learnTokens } = adapters;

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
          userHome: isLocal ? opening.configuration.userHome : undefined,
          files: get(FileSystemPort),
          decoder: adapters.decoderFor(opening.configuration.limits),
          locks: adapters.locks,
          terminal: get(TerminalPort),
          variables,
          learnSecrets: learnTokens && (() => Promise.all([learnTokens(), variables?.all()])),
          disk: isLocal ? get(LocalDiskPort) : undefined,
          ...(isLocal && this.onThisMachine),
          entries: isLocal ? adapters.entries : undefined,
          web: adapters.webFor?.(opening),
          mcp: chosenServers(adapters, here, get(McpPort)),
          allow: opening.request.allow,
          unanswerableTools: opening.request.unanswerableTools,
          absentTools: adapters.absentTools,
          ignoresProject: adapters.ignoresProject,
        },
      }));
    });
  }
}
