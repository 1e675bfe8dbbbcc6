import { Container } from 'inversify';
import type { Arrival } from '../domain/runtime/reception.js';
import type { SessionScope } from '../domain/runtime/runtime.js';
import type { SessionSeed } from '../domain/runtime/session-opener.js';
import { InboxResume } from '../domain/session/inbox-resume.js';
import { Session } from '../domain/session/session.js';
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
import { type ClientPorts, SessionClients } from './session-clients.js';
import { assembleParts, type SessionParts } from './session-parts.js';
import { chosenFiles, chosenTerminal } from './workspace-choice.js';

/** Builds one session in a container of its own. If that fails, what was made is undone. */
export async function createSessionScope(
  root: Container,
  adapters: Adapters,
  seed: SessionSeed,
): Promise<SessionScope> {
  const container = new Container({ parent: root, defaultScope: 'Singleton' });
  const disposer = new Disposer();
  const terminals = new Disposer();

  // Undone from the bottom up: the session stops, then its processes, and only then is it unlocked.
  disposer.add(() => container.unbindAllAsync());
  disposer.add(() => seed.log.close());
  disposer.add(() => terminals.dispose());

  try {
    bindClientPorts(container, adapters, seed.arrival, terminals);

    const ports = { ...adapters, ...sharedPortsIn(container) };
    const clients = new SessionClients(ports, seed, clientPortsIn(container), terminals);
    const parts = assembleParts(ports, seed, clients, disposer);

    bindSession(container, parts);

    const session = container.get(Session);

    disposer.add(() => session.destroy());
    await adapters.mendFiles?.();
    await parts.registry.refresh();

    return {
      session,
      destroy: () => disposer.dispose(),

      clientFor(arrival) {
        if (arrival !== seed.arrival) parts.gate.adopt(arrival.configuration.permissions);

        return clients.clientFor(arrival);
      },
    };
  } catch (error) {
    await disposer.dispose().catch(() => undefined);
    throw error;
  }
}

function resolve<Port>(container: Container, token: Token<Port>): Port {
  return container.get<Port>(token);
}

/** What every session inherits from the root container. */
function sharedPortsIn(container: Container): Pick<Adapters, 'clock' | 'ids' | 'disk' | 'grants'> {
  return {
    clock: resolve(container, ClockPort),
    ids: resolve(container, IdPort),
    disk: resolve(container, LocalDiskPort),
    grants: resolve(container, GrantStorePort),
  };
}

function clientPortsIn(container: Container): ClientPorts {
  return {
    files: resolve(container, FileSystemPort),
    terminal: resolve(container, TerminalPort),
    mcp: resolve(container, McpPort),
  };
}

/** The container holds those of the client that opens the session. One that joins brings its own. */
function bindClientPorts(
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
