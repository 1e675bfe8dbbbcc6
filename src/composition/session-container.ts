import { Container } from 'inversify';
import { InboxResume } from '../domain/inbox/inbox-resume.js';
import type { Arrival } from '../domain/runtime/reception.js';
import type { SessionScope } from '../domain/runtime/runtime.js';
import type { SessionSeed } from '../domain/runtime/session-opener.js';
import type { Participant } from '../domain/session/participant.js';
import { Session } from '../domain/session/session.js';
import type { Workspace } from '../domain/workspace/workspace.js';
import { ClockPort } from '../ports/clock.js';
import { FileSystemPort } from '../ports/file-system.js';
import { GrantStorePort } from '../ports/grant-store.js';
import { IdPort } from '../ports/ids.js';
import { LocalDiskPort } from '../ports/local-disk.js';
import { McpPort } from '../ports/mcp.js';
import { TerminalPort } from '../ports/terminal.js';
import type { Token } from '../ports/token.js';
import type { Adapters } from './adapters.js';
import { Disposer } from './disposer.js';
import { assembleParts, type SessionParts } from './session-parts.js';
import { chosenFiles, chosenServers, chosenTerminal } from './workspace-choice.js';

/** Builds one session in a container of its own. If that fails, what was made is undone. */
export async function createSessionScope(
  root: Container,
  adapters: Adapters,
  seed: SessionSeed,
): Promise<SessionScope> {
  const container = new Container({ parent: root, defaultScope: 'Singleton' });
  const resolve = <Port>(token: Token<Port>): Port => container.get<Port>(token);
  const disposer = new Disposer();
  const workspaces = new Disposer();
  const arrivals = new WeakMap<Workspace, Arrival>();

  // Undone from the bottom up: the session stops, then its processes, and only then is it unlocked.
  disposer.add(() => container.unbindAllAsync());
  disposer.add(() => seed.log.close());
  disposer.add(() => workspaces.dispose());

  try {
    const ports = {
      clock: resolve(ClockPort),
      ids: resolve(IdPort),
      disk: resolve(LocalDiskPort),
      grants: resolve(GrantStorePort),
    };

    bindWorkspace(container, adapters, seed.arrival, workspaces);

    // The client that opened the session has the container's; one that joins brings its own.
    const participantFor = (arrival: Arrival): Participant => {
      const isOpener = arrival === seed.arrival;
      const { cwd } = seed.state;
      const here = { ...arrival, cwd, isLocal: seed.arrival.isLocal };

      const workspace = {
        cwd,
        roots: [...new Set([cwd, ...arrival.additionalRoots])],
        files: isOpener ? resolve(FileSystemPort) : chosenFiles(adapters, arrival),
        terminal: isOpener ? resolve(TerminalPort) : chosenTerminal(adapters, arrival, workspaces),
        disk: seed.arrival.isLocal ? ports.disk : undefined,
        web: adapters.webFor?.(arrival),
        mcp: chosenServers(here, isOpener ? resolve(McpPort) : adapters.mcpFor(here)),
      };

      arrivals.set(workspace, arrival);

      return { clientId: arrival.clientId, workspace, model: arrival.model };
    };

    const clients = {
      workspace: participantFor(seed.arrival).workspace,
      arrivalOf: (workspace: Workspace) => arrivals.get(workspace) ?? seed.arrival,
    };

    const parts = assembleParts({ ...adapters, ...ports }, seed, clients, disposer);

    bindSession(container, parts);

    const session = container.get(Session);

    disposer.add(() => session.destroy());
    await parts.registry.refresh();

    return { session, participantFor, destroy: () => disposer.dispose() };
  } catch (error) {
    await disposer.dispose().catch(() => undefined);
    throw error;
  }
}

function bindWorkspace(
  container: Container,
  adapters: Adapters,
  arrival: Arrival,
  disposer: Disposer,
): void {
  container.bind(FileSystemPort).toConstantValue(chosenFiles(adapters, arrival));
  container.bind(TerminalPort).toConstantValue(chosenTerminal(adapters, arrival, disposer));
  container.bind(McpPort).toConstantValue(adapters.mcpFor(arrival));
}

function bindSession(container: Container, parts: SessionParts): void {
  container.bind(InboxResume).toResolvedValue(
    () =>
      new InboxResume({
        ...parts,
        turns: parts.modelTurns,
        publish: (state) => parts.journal.emit({ type: 'resume_changed', state }),
      }),
  );

  container
    .bind(Session)
    .toResolvedValue((resume: InboxResume) => new Session({ ...parts, resume }), [InboxResume]);
}
