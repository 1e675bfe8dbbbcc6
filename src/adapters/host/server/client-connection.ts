import { isDeepStrictEqual } from 'node:util';
import { sessionEnded } from '../../../domain/agent/journal.js';
import { reasonOf, WorkInProgress } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { Recent } from '../../../domain/base/recent.js';
import type { Environment } from '../../../ports/configuration.js';
import type { IdPort } from '../../../ports/ids.js';
import type {
  Admission,
  OpenedSession,
  RuntimeClient,
  RuntimePort,
  SessionHandle,
} from '../../../ports/runtime.js';
import * as protocol from '../protocol.js';
import type { RpcChannel, ChannelDependencies } from '../rpc-channel.js';
import { RemoteEditor } from './remote-editor.js';
import { ServedSubscription } from './served-subscription.js';

interface ClientConnectionDependencies extends ChannelDependencies {
  readonly runtime: RuntimePort;
  readonly admissions: Admissions;
  readonly ids: IdPort;
}

/** All that the host does for one link whose client has said hello. */
export class ClientConnection {
  private readonly subscriptions = new Map<string, ServedSubscription>();
  private readonly editor: RemoteEditor;
  /** Opens and submissions. A client that comes back must find them done. */
  private readonly work = new WorkInProgress();
  private environment: Environment = {};
  private closing: Promise<void> | undefined;

  constructor(
    private readonly channel: RpcChannel,
    private readonly dependencies: ClientConnectionDependencies,
  ) {
    this.editor = new RemoteEditor(channel, dependencies.ids, (owner) => this.shown(owner));
    this.serveSessions();
    this.serveSubscriptions();
  }

  /** Closes the link and lets go of its sessions, whose admitted work goes on. */
  close(): Promise<void> {
    this.channel.close();

    return (this.closing ??= this.detachAll());
  }

  private serveSessions(): void {
    const { channel } = this;
    const { runtime, admissions } = this.dependencies;

    channel.serve(protocol.OPEN, (params, signal) => this.work.track(this.open(params, signal)));
    channel.serve(protocol.OPTIONS, (params) =>
      runtime.options(params.request, this.clientOf(params)),
    );
    channel.serve(protocol.LIST, (query) => runtime.list(query));
    channel.serve(protocol.SET_TITLE, ({ sessionId, title }) => runtime.setTitle(sessionId, title));
    channel.serve(protocol.DELETE, ({ sessionId }) => runtime.delete(sessionId));
    channel.serve(protocol.QUERY, ({ inputId }) => admissions.query(inputId));
  }

  private serveSubscriptions(): void {
    const { channel } = this;
    const { admissions } = this.dependencies;
    const handleOf = (subscriptionId: string): SessionHandle =>
      this.subscriptionOf(subscriptionId).handle;

    channel.serve(
      protocol.NEXT,
      ({ subscriptionId, after, waitSeconds }) =>
        this.subscriptions.get(subscriptionId)?.next(after, waitSeconds * 1000) ?? null,
    );

    channel.serve(protocol.SUBMIT, async ({ subscriptionId, submission }) => {
      const subscription = this.subscriptionOf(subscriptionId);

      const admission = await this.work.track(
        admissions.admit(submission.inputId, () => subscription.handle.submit(submission)),
      );
      subscription.noteTurn();

      return admission;
    });

    channel.serve(protocol.CONFIGURE, async ({ subscriptionId, optionId, value }) => {
      const subscription = this.subscriptionOf(subscriptionId);
      const options = await subscription.handle.configure(optionId, value);

      // The updates about the change go out before its answer, as they do in one process.
      await subscription.shown();

      return options;
    });

    channel.serve(protocol.READ, ({ subscriptionId, after, upTo }) =>
      this.subscriptionOf(subscriptionId).read(after, upTo),
    );
    channel.serve(protocol.READY, ({ subscriptionId }) => handleOf(subscriptionId).ready());
    channel.serve(protocol.AWAY, ({ subscriptionId, isAway }) =>
      handleOf(subscriptionId).setAway(isAway),
    );
    channel.serve(protocol.UPLOAD, ({ subscriptionId, content }, signal) =>
      handleOf(subscriptionId).upload(content, signal),
    );
    channel.serve(protocol.STOP, ({ subscriptionId, request }) =>
      handleOf(subscriptionId).stop(request),
    );
    channel.serve(protocol.STOP_SUBAGENT, ({ subscriptionId, agentId }) =>
      handleOf(subscriptionId).stopSubagent(agentId),
    );
    channel.serve(protocol.CANCEL_CALL, ({ subscriptionId, callId }) =>
      handleOf(subscriptionId).cancelCall(callId),
    );
    channel.serve(protocol.ANSWER, ({ subscriptionId, interactionId, answer }) =>
      handleOf(subscriptionId).answer(interactionId, answer),
    );
    channel.serve(protocol.CLOSE, ({ subscriptionId, turnId }) =>
      this.unsubscribe(subscriptionId)?.close({ turnId }),
    );
    channel.serve(protocol.DETACH, ({ subscriptionId }) =>
      this.unsubscribe(subscriptionId)?.detach(),
    );
  }

  private clientOf({
    clientId,
    environment,
    offer,
  }: Pick<protocol.OpenParams, 'clientId' | 'environment' | 'offer'>): RuntimeClient {
    // What is learned about an environment, such as its login path, is kept by its identity.
    if (!isDeepStrictEqual(environment, this.environment)) this.environment = environment;

    return {
      id: clientId,
      environment: this.environment,
      services: (sessionId) => this.editor.services({ clientId, sessionId }, offer),
    };
  }

  private async open(params: protocol.OpenParams, signal: AbortSignal): Promise<OpenedSession> {
    const { subscriptionId, clientId, request } = params;
    const handle = await this.dependencies.runtime.open(request, this.clientOf(params), signal);

    if (signal.aborted) {
      await handle.detach();
      throw reasonOf(signal);
    }

    const subscription = new ServedSubscription({
      ...this.dependencies,
      clientId,
      handle,
      personalise: (event) => this.editor.personalise(event),
      onTurnChange: (turnId) => this.channel.notify(protocol.TURN, { subscriptionId, turnId }),
    });

    this.subscriptions.set(subscriptionId, subscription);

    // One that was lost stays until its client, told why, lets go of it.
    subscription.run().then(
      () => this.subscriptions.delete(subscriptionId),
      (error: unknown) => this.log('A subscription was lost', error),
    );

    return handle.opened;
  }

  private async shown({ clientId, sessionId }: protocol.Owner): Promise<void> {
    const subscription = [...this.subscriptions.values()].find(
      (each) => each.clientId === clientId && each.handle.opened.sessionId === sessionId,
    );

    await subscription?.shown();
  }

  private subscriptionOf(subscriptionId: string): ServedSubscription {
    const found = this.subscriptions.get(subscriptionId);
    if (!found) throw sessionEnded();

    return found;
  }

  private unsubscribe(subscriptionId: string): SessionHandle | undefined {
    const found = this.subscriptions.get(subscriptionId);
    if (!found) return undefined;

    const { handle } = found;

    this.subscriptions.delete(subscriptionId);
    this.editor.withdraw({ clientId: found.clientId, sessionId: handle.opened.sessionId });

    return handle;
  }

  private async detachAll(): Promise<void> {
    await this.work.ended();

    await Promise.all(
      [...this.subscriptions.values()].map((subscription) =>
        subscription.handle.detach().catch((error: unknown) => this.log('Could not detach', error)),
      ),
    );
  }

  private log(message: string, error: unknown): void {
    this.dependencies.logger.log('warn', message, { cause: messageOf(error) });
  }
}

/** What became of the latest submissions, for a client that never heard the answer. */
export class Admissions {
  private readonly known: Recent<Promise<Admission> | 'not_found'>;

  constructor(capacity: number) {
    this.known = new Recent(capacity);
  }

  /** No input is submitted twice, nor after its client was told that it never came. */
  admit(inputId: string, submit: () => Promise<Admission>): Promise<Admission> {
    if (this.known.has(inputId)) {
      throw new Failure('invalid_input', `The input id ${inputId} has been used. Choose another.`);
    }

    return this.remember(inputId, submit());
  }

  /** Waits for a submission that is still being stored, and rejects as that did. */
  query(inputId: string): Promise<Admission> | 'not_found' {
    return this.known.get(inputId) ?? this.remember(inputId, 'not_found');
  }

  private remember<T extends Promise<Admission> | 'not_found'>(inputId: string, outcome: T): T {
    this.known.set(inputId, outcome);

    return outcome;
  }
}
