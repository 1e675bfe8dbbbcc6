import type {
  AnyMessage,
  AnyRequest,
  ErrorResponse,
  JsonRpcId,
} from '@agentclientprotocol/sdk/unstable';
import { cancelled, Deferred, sleep, waitAtMost } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { objectOf, parseJson, stringOf } from '../../../domain/base/text/json.js';
import type { LinkDependencies } from '../link.js';
import { EditorRequests, FOLLOW, type Open, PROMPT } from './editor-requests.js';
import {
  CANCEL_REQUEST,
  codeOf,
  errorOf,
  isId,
  isMessage,
  notification,
  type Reply,
  request,
} from './messages.js';
import { OpenSession } from './open-session.js';
import { ServerRequests } from './server-requests.js';
import type { Notification } from './shown.js';
import type { Uplink, UplinkListener } from './uplink.js';

const CREATING = new Set(['session/new', 'session/fork']);
const REOPENING = new Set(['session/load', 'session/resume']);
const ENDING = new Set(['session/close', 'session/delete']);

/** A connection remembers these, so each new link is told them first. */
const GREETING = new Set(['initialize', 'authenticate', 'auth/login']);

const HELD_REQUESTS = 1024;
const REJOIN_PAUSE_MS = 500;

/** How long an editor that has closed its end is still answered. */
const LAST_ANSWERS_MS = 1000;

interface BridgeOptions extends LinkDependencies {
  readonly uplink: Pick<Uplink, 'name' | 'isConnected' | 'send' | 'restart'>;
  /** Resolves once it is written. */
  readonly toEditor: (message: AnyMessage) => Promise<void>;
}

/**
 * Passes ACP between an editor and a server, and makes all links look like one connection. On a new
 * link it greets the server and rejoins each session, and only then lets the editor's requests on.
 */
export class Bridge implements UplinkListener {
  private readonly requests = new EditorRequests((message) => this.toEditor(message));
  private readonly ownRequests = new Map<JsonRpcId, Deferred<Reply>>();
  private readonly sessions = new Map<string, OpenSession>();
  private readonly greetings = new Map<string, unknown>();
  private readonly serverRequests = new ServerRequests((message) => this.toEditor(message));
  /** Aborted when the link is lost. */
  private link = new AbortController();
  private isGreeted = false;
  private version = 1;
  private count = 0;
  private written = Promise.resolve();

  constructor(private readonly options: BridgeOptions) {}

  fromEditor(message: AnyMessage): void {
    if (!('method' in message)) {
      const answer = this.serverRequests.answer(message);

      if (answer) this.toServer(answer);
      else if (!('result' in message || 'error' in message)) this.toServer(message);
    } else if ('id' in message && isId(message.id) && !this.requests.get(message.id)) {
      this.accept(message);
    } else if (message.method === 'session/cancel') {
      const sessionId = stringOf(objectOf(message.params).sessionId);

      this.cancel(message, this.requests.promptsOf(sessionId), this.sessions.get(sessionId));
    } else if (message.method === CANCEL_REQUEST) {
      const { requestId } = objectOf(message.params);
      const open = isId(requestId) ? this.requests.get(requestId) : undefined;

      if (open)
        this.cancel(message, [open], open.inputId ? this.sessions.get(open.sessionId) : undefined);
    } else {
      this.toServer(message);
    }
  }

  /** Resolves once all but prompts are answered, or have had their time, and that is written. */
  async finish(): Promise<void> {
    await waitAtMost(
      this.options.clock,
      LAST_ANSWERS_MS,
      this.requests.whenAnswered().then(() => this.written),
    );
  }

  onLink(): void {
    const { signal } = (this.link = new AbortController());

    // It fails only with its link, and the next one starts again.
    this.greet(signal).catch(() => undefined);
  }

  onResumed(): void {
    this.sendHeld();
  }

  onLines(lines: string): Promise<void> {
    for (const line of lines.split('\n')) {
      const message = line && parseJson(line);

      if (isMessage(message)) this.fromServer(message);
    }

    this.moveIfIdle();

    return this.written;
  }

  onLost(refusal: Failure | undefined): void {
    this.link.abort();
    this.isGreeted = false;
    this.serverRequests.abandon();

    for (const reply of this.ownRequests.values()) reply.reject(cancelled());
    this.ownRequests.clear();

    for (const session of this.sessions.values()) session.part();
    this.requests.recall(refusal);
  }

  onDelay(): void {
    const title = 'The connection to the server is down. Trying to get back.';

    for (const session of this.sessions.values()) {
      if (this.hasWork(session)) this.notice(session, { severity: 'warning', title });
    }
  }

  onFailure(failure: Failure): void {
    this.fail(this.requests.all, [...this.sessions.values()], errorOf(failure));
  }

  // From the editor

  private accept(given: AnyRequest): void {
    const name = `input_${this.options.uplink.name}_${++this.count}`;
    const open = this.requests.add(given, name, this.version);

    this.sendHeld();

    if (!open.isSent && this.requests.all.length > HELD_REQUESTS) {
      const message = 'Too many requests wait for the server. Try again once it is back.';

      this.requests.answer(open, {
        error: errorOf(new Failure('capacity', message, { retryable: true })),
      });
    }
  }

  private sendHeld(): void {
    if (!this.isGreeted || !this.options.uplink.isConnected) return;

    for (const open of this.requests.all) {
      if (open.isSent || open.awaitsNextLink) continue;

      const { method } = open.request;
      const session = this.sessions.get(open.sessionId);
      const needsSession = !REOPENING.has(method) && !ENDING.has(method);

      if (session?.phase === 'apart' && needsSession) this.rejoin(session, 0);
      if (session?.phase === 'rejoining') continue;

      if (REOPENING.has(method)) this.sessionOf(open.sessionId).showAfresh();
      if (session && method === PROMPT && !open.wasSent) session.wantsStop = false;

      open.isSent = open.wasSent = true;
      this.toServer(open.request);
    }
  }

  /** A cancel is answered as one, also if it cannot be delivered yet. */
  private cancel(message: AnyMessage, chosen: readonly Open[], session?: OpenSession): void {
    const { clock, limits, uplink } = this.options;

    for (const open of chosen) if (!open.wasSent) this.requests.cancel(open);
    if (session && this.hasWork(session)) session.wantsStop = true;
    if (!session || session.phase === 'attached') this.toServer(message);

    clock.schedule(limits.cancelAnswerSeconds * 1000, () => {
      for (const open of chosen)
        if (!open.isSent || !uplink.isConnected) this.requests.cancel(open);
    });
  }

  // From the server

  private fromServer(message: AnyMessage): void {
    if (!('method' in message)) {
      const open = this.requests.get(message.id);

      this.ownRequests.get(message.id)?.resolve(message);
      this.ownRequests.delete(message.id);

      if (open?.isSent) this.settle(open, message);
      else if (message.id === null) this.toEditor(message);
    } else if ('id' in message) {
      this.serverRequests.ask(message);
    } else if (message.method === 'session/update') {
      const { sessionId, update } = objectOf(message.params);

      this.update({ sessionId: stringOf(sessionId), update: objectOf(update) });
    } else if (message.method === CANCEL_REQUEST) {
      this.serverRequests.withdraw(objectOf(message.params).requestId);
    } else {
      this.toEditor(message);
    }
  }

  private update(given: Notification): void {
    const { sessionId, update } = given;
    const session =
      this.sessions.get(sessionId) ??
      [...this.sessions.values()].find(({ shown }) => shown.subagentIds.has(sessionId));

    if (session?.id === sessionId && update.stopReason) session.wantsStop = false;
    this.show(session?.shown.take(given) ?? [given]);
    if (codeOf(update.error) === 'session_lost') session?.part();
  }

  private settle(open: Open, reply: Reply): void {
    const { method, params } = open.request;
    const session = this.sessions.get(open.sessionId);
    const code = 'error' in reply ? codeOf(reply.error) : undefined;

    if (code === 'draining' && method === PROMPT && !session?.wantsStop) {
      open.isSent = open.wasSent = false;
      open.awaitsNextLink = true;

      return;
    }

    if (session && open.inputId) session.wantsStop = false;

    if ('error' in reply) {
      if (code === 'session_lost' && session?.phase === 'attached') session.part();
      if (session && method === FOLLOW) this.show(session.shown.endOrphans());
      if (!session?.setup) this.sessions.delete(open.sessionId);
    } else if (GREETING.has(method)) {
      this.greetings.set(method, params);
      if (method === 'initialize') this.version = Number(objectOf(reply.result).protocolVersion);
    } else if (CREATING.has(method) || REOPENING.has(method)) {
      const opened = this.sessionOf(stringOf(objectOf(reply.result).sessionId) || open.sessionId);

      opened.setup = objectOf(params);
      opened.phase = 'attached';
    } else if (ENDING.has(method)) {
      this.sessions.delete(open.sessionId);
    }

    this.requests.answer(open, reply);
  }

  // Coming back

  /** Leaves a server that is stopping for another, once nothing else is under way on it. */
  private moveIfIdle(): void {
    const { all } = this.requests;
    const mustMove = all.some(({ awaitsNextLink }) => awaitsNextLink);
    if (!mustMove || all.some(({ isSent }) => isSent)) return;

    if (![...this.sessions.values()].some(({ shown }) => shown.isWorking))
      this.options.uplink.restart();
  }

  private async greet(signal: AbortSignal): Promise<void> {
    const { uplink, limits } = this.options;

    for (const [method, params] of this.greetings) {
      const reply = await this.ask(method, params, signal);

      if ('error' in reply && method === 'initialize') {
        this.fail(this.requests.all, [...this.sessions.values()], reply.error);
        await sleep(this.options.clock, REJOIN_PAUSE_MS, signal);
        uplink.restart();

        return;
      }
    }

    this.isGreeted = true;

    for (const session of this.sessions.values()) {
      if (session.setup) this.rejoin(session, limits.serverReconnectSeconds * 1000);
      else this.sessions.delete(session.id);
    }

    this.sendHeld();
  }

  private rejoin(session: OpenSession, patienceMs: number): void {
    const { clock } = this.options;
    const { signal } = this.link;
    const deadline = clock.now() + patienceMs;

    const attempt = async (): Promise<void> => {
      for (;;) {
        const inputIds = this.requests
          .promptsOf(session.id)
          .flatMap(({ wasSent, inputId }) => (wasSent && inputId ? [inputId] : []));
        const hasAskedForStop = session.wantsStop;
        const reply = await this.ask('session/resume', session.rejoinParams(inputIds), signal);

        if ('result' in reply) {
          this.rejoined(session, reply.result, hasAskedForStop);
          return;
        }

        // Another server may own it until its turn has ended there.
        if (objectOf(reply.error.data).retryable !== true || clock.now() >= deadline) {
          this.stayApart(session, reply.error);
          return;
        }

        await sleep(clock, REJOIN_PAUSE_MS, signal);
      }
    };

    session.phase = 'rejoining';
    attempt().catch(() => undefined);
  }

  private rejoined(session: OpenSession, response: unknown, hasAskedForStop: boolean): void {
    session.phase = 'attached';
    this.show([...session.shown.caughtUp(), ...session.settingsIn(response)]);

    if (session.wantsStop && !hasAskedForStop) {
      this.toServer(notification('session/cancel', { sessionId: session.id }));
    }

    session.wantsStop &&= this.hasWork(session);
    this.sendHeld();
  }

  private stayApart(session: OpenSession, cause: ErrorResponse): void {
    const message = `Could not get back to the session after the connection was lost. ${cause.message}`;
    const waiting = this.requests.all.filter(
      ({ sessionId, request }) =>
        sessionId === session.id && !REOPENING.has(request.method) && !ENDING.has(request.method),
    );

    session.phase = 'apart';
    this.fail(waiting, [session], {
      ...cause,
      message,
      data: { ...objectOf(cause.data), details: message },
    });
    this.sendHeld();
  }

  /** Ends what waits for a server that cannot be had. Its work may go on there all the same. */
  private fail(
    requests: readonly Open[],
    sessions: readonly OpenSession[],
    cause: ErrorResponse,
  ): void {
    const message = `${cause.message} What was sent before may have run, and is shown when the session is back.`;
    const unknown = errorOf(new Failure('outcome_unknown', message));

    for (const session of sessions) {
      const { id: sessionId, shown } = session;
      const error = {
        code: unknown.code,
        message,
        data: { code: 'outcome_unknown', retryable: false, details: message },
      };

      if (this.hasWork(session)) this.show(shown.endOrphans());
      if (!shown.isWorking) continue;

      const update = { sessionUpdate: 'state_update', state: 'idle', stopReason: 'error', error };

      this.show(shown.take({ sessionId, update }));
    }

    for (const open of requests)
      this.requests.answer(open, { error: open.wasSent ? unknown : cause });
  }

  private async ask(method: string, params: unknown, signal: AbortSignal): Promise<Reply> {
    const id = `${this.options.uplink.name}_${++this.count}`;
    const reply = new Deferred<Reply>();

    signal.throwIfAborted();
    this.ownRequests.set(id, reply);
    this.toServer(request(id, method, params));

    // The link may end between the reply and whoever waits for it.
    return reply.promise.finally(() => signal.throwIfAborted());
  }

  // Both ways

  private sessionOf(sessionId: string): OpenSession {
    const session = this.sessions.get(sessionId) ?? new OpenSession(sessionId);

    this.sessions.set(sessionId, session);

    return session;
  }

  private hasWork({ id, shown }: OpenSession): boolean {
    return shown.isWorking || this.requests.promptsOf(id).some(({ wasSent }) => wasSent);
  }

  private notice(
    { id: sessionId }: OpenSession,
    notice: { severity: string; title: string },
  ): void {
    const { clientCapabilities } = objectOf(this.greetings.get('initialize'));

    if (this.version > 1 || objectOf(objectOf(clientCapabilities).session).notices) {
      this.show([{ sessionId, update: { sessionUpdate: 'notice', ...notice } }]);
    }
  }

  private show(notifications: readonly Notification[]): void {
    for (const params of notifications) this.toEditor(notification('session/update', params));
  }

  private toEditor(message: AnyMessage): void {
    // An editor that cannot be written to has gone, which its reader finds out.
    this.written = this.options.toEditor(message).catch(() => undefined);
  }

  private toServer(message: AnyMessage): void {
    this.options.uplink.send(JSON.stringify(message));
  }
}
