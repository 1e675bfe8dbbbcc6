import { abortable, KeyedSequencer } from '../../../domain/base/async.js';
import type { SettingOption } from '../../../domain/base/events/values.js';
import type { Environment } from '../../../ports/configuration.js';
import type {
  OpenRequest,
  OptionsRequest,
  RuntimeClient,
  RuntimePort,
  SessionHandle,
} from '../../../ports/runtime.js';
import type { SessionPage, SessionQuery } from '../../../ports/session-store.js';
import * as protocol from '../protocol.js';
import type { Method } from '../protocol.js';
import { linkLost, type RpcChannel } from '../rpc-channel.js';
import {
  type HostConnection,
  HostConnector,
  type HostConnectorDependencies,
} from './host-connector.js';
import { RemoteHandle } from './remote-handle.js';
import type { Subscription } from './resubscriber.js';
import { offerOf, serveEditors } from './served-editors.js';

interface HostClientDependencies extends HostConnectorDependencies {
  /** Makes an environment mean the same in another process, which runs in another folder. */
  readonly portable?: (environment: Environment) => Environment;
}

/** The runtime of the shared host, as seen from another process. */
export class HostClient implements RuntimePort {
  private readonly connector: HostConnector;
  private readonly clients = new Map<string, RuntimeClient>();
  /** By client and session. */
  private readonly handles = new Map<string, RemoteHandle>();
  /** By subscription. */
  private readonly turns = new Map<string, Subscription['turn']>();
  private readonly operations = new KeyedSequencer();

  constructor(private readonly dependencies: HostClientDependencies) {
    this.connector = new HostConnector(dependencies, (channel) => this.serve(channel));
  }

  /** Finds or starts the host ahead of the first request. */
  async connect(): Promise<void> {
    await this.connector.findOrStart();
  }

  open(request: OpenRequest, client: RuntimeClient, signal: AbortSignal): Promise<SessionHandle> {
    const { connector } = this;
    const { target } = request;
    const asked = new Set<string>();

    const open = async (): Promise<SessionHandle> => {
      const host = await abortable(connector.findOrStart(), signal);

      // One host gets a new or a fork only once, since it would make a second session.
      if (target.kind !== 'existing' && asked.has(host.hostId)) throw linkLost();
      asked.add(host.hostId);

      const subscription = await this.subscribe(host, request, client, signal);

      return this.createHandle(subscription, request, client);
    };

    return target.kind === 'new'
      ? connector.retrying(open)
      : this.operations.run(target.sessionId, () => connector.retrying(open));
  }

  options(request: OptionsRequest, client: RuntimeClient): Promise<readonly SettingOption[]> {
    return this.request(protocol.OPTIONS, { ...this.describe(client, request.sessionId), request });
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
    this.connector.close();
  }

  private serve(channel: RpcChannel): void {
    serveEditors(channel, ({ clientId, sessionId }) => {
      return this.clients.get(clientId)?.services(sessionId) ?? {};
    });

    channel.serve(protocol.TURN, ({ subscriptionId, turnId }) => {
      const turn = this.turns.get(subscriptionId);

      if (turn) turn.id = turnId;
    });
  }

  private describe(
    client: RuntimeClient,
    sessionId = '',
  ): Omit<protocol.OpenParams, 'subscriptionId' | 'request'> {
    return {
      clientId: client.id,
      environment: this.dependencies.portable?.(client.environment) ?? client.environment,
      offer: offerOf(client.services(sessionId)),
    };
  }

  private async subscribe(
    host: HostConnection,
    request: OpenRequest,
    client: RuntimeClient,
    signal: AbortSignal,
  ): Promise<Subscription> {
    const { ids, limits } = this.dependencies;
    const { target } = request;
    const id = ids.next('subscription');
    const turn = {};
    const forget = (): void => void this.turns.delete(id);

    const params = {
      subscriptionId: id,
      request,
      ...this.describe(client, target.kind === 'existing' ? target.sessionId : undefined),
    };

    this.clients.set(client.id, client);
    this.turns.set(id, turn);

    try {
      const seconds = limits.hostAnswerSeconds;
      const opened = await host.channel.request(protocol.OPEN, params, { signal, seconds });

      return { ...host, id, opened, turn, forget };
    } catch (error) {
      // The host may have opened it just as the request was withdrawn.
      host.channel.notify(protocol.DETACH, { subscriptionId: id });
      forget();
      throw error;
    }
  }

  private createHandle(
    subscription: Subscription,
    first: OpenRequest,
    client: RuntimeClient,
  ): SessionHandle {
    const { sessionId, cwd } = subscription.opened;
    const key = `${client.id}/${sessionId}`;

    const again: OpenRequest = {
      ...first,
      target: { kind: 'existing', sessionId },
      cwd,
      customPrompt: undefined,
      resumeMode: undefined,
      options: undefined,
    };

    void this.handles.get(key)?.detach();

    const handle = new RemoteHandle(subscription, {
      ...this.dependencies,
      connector: this.connector,
      reopen: (host, signal) =>
        this.operations.run(sessionId, () => this.subscribe(host, again, client, signal)),
      onEnd: () => this.handles.delete(key),
    });

    this.handles.set(key, handle);

    return handle;
  }

  private request<Params, Result>(method: Method<Params, Result>, params: Params): Promise<Result> {
    const seconds = this.dependencies.limits.hostAnswerSeconds;

    return this.connector.retrying(async () => {
      const { channel } = await this.connector.findOrStart();

      return channel.request(method, params, { seconds });
    });
  }
}
