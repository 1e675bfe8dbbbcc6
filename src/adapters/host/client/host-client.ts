import { abortable, KeyedSequencer } from '../../../domain/base/async.js';
import type { Environment } from '../../../ports/configuration.js';
import type {
  OpenRequest,
  RuntimeClient,
  RuntimePort,
  SessionHandle,
} from '../../../ports/runtime.js';
import type { SessionPage, SessionQuery } from '../../../ports/session-store.js';
import { linkLost } from '../link.js';
import type { Peer } from '../peer.js';
import * as protocol from '../protocol.js';
import type { Method } from '../protocol.js';
import { type Greeted, HostLine, type HostLineDependencies } from './host-line.js';
import { RemoteHandle } from './remote-handle.js';
import { offerOf, serveEditors } from './served-editors.js';
import type { Seat } from './tether.js';

interface HostClientDependencies extends HostLineDependencies {
  /** Makes an environment mean the same in another process, which runs in another folder. */
  readonly portable?: (environment: Environment) => Environment;
}

/** The runtime of the shared host, as seen from another process. */
export class HostClient implements RuntimePort {
  private readonly line: HostLine;
  private readonly clients = new Map<string, RuntimeClient>();
  /** By client and session. */
  private readonly handles = new Map<string, RemoteHandle>();
  /** By seat. */
  private readonly turns = new Map<string, Seat['turn']>();
  private readonly operations = new KeyedSequencer();

  constructor(private readonly dependencies: HostClientDependencies) {
    this.line = new HostLine(dependencies, (peer) => this.serve(peer));
  }

  /** Finds or starts the host ahead of the first request. */
  async connect(): Promise<void> {
    await this.line.findOrStart();
  }

  open(request: OpenRequest, client: RuntimeClient, signal: AbortSignal): Promise<SessionHandle> {
    const { line } = this;
    const { target } = request;
    const asked = new Set<string>();

    const open = async (): Promise<SessionHandle> => {
      const host = await abortable(line.findOrStart(), signal);

      // One host gets a new or a fork only once, since it would make a second session.
      if (target.kind !== 'existing' && asked.has(host.hostId)) throw linkLost();
      asked.add(host.hostId);

      return this.hold(await this.seat(host, request, client, signal), request, client);
    };

    return target.kind === 'new'
      ? line.persist(open)
      : this.operations.run(target.sessionId, () => line.persist(open));
  }

  list(query: SessionQuery): Promise<SessionPage> {
    return this.request(protocol.LIST, query);
  }

  setTitle(sessionId: string, title: string): Promise<string> {
    return this.operations.run(sessionId, () =>
      this.request(protocol.SET_TITLE, { sessionId, title }),
    );
  }

  async delete(sessionId: string): Promise<void> {
    await this.operations.run(sessionId, () => this.request(protocol.DELETE, { sessionId }));
  }

  /** Leaves at once. The host and its work go on. */
  dispose(): void {
    for (const handle of this.handles.values()) void handle.detach();
    this.line.close();
  }

  private serve(peer: Peer): void {
    serveEditors(peer, ({ clientId, sessionId }) => {
      return this.clients.get(clientId)?.services(sessionId) ?? {};
    });

    peer.serve(protocol.TURN, ({ seat, turnId }) => {
      const turn = this.turns.get(seat);

      if (turn) turn.id = turnId;
    });
  }

  private async seat(
    host: Greeted,
    request: OpenRequest,
    client: RuntimeClient,
    signal: AbortSignal,
  ): Promise<Seat> {
    const { ids, limits, portable } = this.dependencies;
    const { target } = request;
    const id = ids.next('seat');
    const turn = {};
    const forget = (): void => void this.turns.delete(id);

    const params = {
      seat: id,
      clientId: client.id,
      request,
      environment: portable?.(client.environment) ?? client.environment,
      offer: offerOf(client.services(target.kind === 'existing' ? target.sessionId : '')),
    };

    this.clients.set(client.id, client);
    this.turns.set(id, turn);

    try {
      const seconds = limits.hostAnswerSeconds;
      const opened = await host.peer.request(protocol.OPEN, params, { signal, seconds });

      return { ...host, id, opened, turn, forget };
    } catch (error) {
      // The host may have opened it just as the request was withdrawn.
      host.peer.notify(protocol.DETACH, { seat: id });
      forget();
      throw error;
    }
  }

  private hold(seat: Seat, first: OpenRequest, client: RuntimeClient): SessionHandle {
    const { sessionId, cwd } = seat.opened;
    const key = `${client.id}/${sessionId}`;

    const again: OpenRequest = {
      ...first,
      target: { kind: 'existing', sessionId },
      cwd,
      customPrompt: undefined,
      resumeMode: undefined,
    };

    void this.handles.get(key)?.detach();

    const handle = new RemoteHandle(seat, {
      ...this.dependencies,
      line: this.line,
      reopen: (host, signal) =>
        this.operations.run(sessionId, () => this.seat(host, again, client, signal)),
      onEnd: () => this.handles.delete(key),
    });

    this.handles.set(key, handle);

    return handle;
  }

  private request<Params, Result>(method: Method<Params, Result>, params: Params): Promise<Result> {
    const seconds = this.dependencies.limits.hostAnswerSeconds;

    return this.line.persist(async () => {
      const { peer } = await this.line.findOrStart();

      return peer.request(method, params, { seconds });
    });
  }
}
