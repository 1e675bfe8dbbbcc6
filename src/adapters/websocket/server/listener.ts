import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { Socket } from 'node:net';
import { WebSocket, WebSocketServer } from 'ws';
import { waitAtMost } from '../../../domain/base/async.js';
import { Failure, messageOf } from '../../../domain/base/failure.js';
import { objectOf, parseJson, stringOf } from '../../../domain/base/text/json.js';
import type { LoggerPort } from '../../../ports/logger.js';
import { type ListenAddress, nameOf } from '../addresses.js';
import { ACP_PATH, Greeting, GREETING_HEADER, LINK_GONE, LINK_PROTOCOL } from '../greeting.js';
import { CLOSE, type Link, type LinkDependencies, PlainLink, ResumableLink } from '../link.js';
import type { Wire } from '../link.js';
import { type Gate, holdsToken, protocolsOf, type Refusal } from './gate.js';

const HEALTH_PATH = '/health';

/** How long clients get to take their last frames. */
const FAREWELL_MS = 1000;

/** A mere blip is over by then, and a load elsewhere still waits for its session's lock. */
const KEEP_CHECK_MS = 1000;

const NOT_FOUND = { status: 404, reason: `ACP is served at ${ACP_PATH}.` };
const STOPPING = { status: 503, reason: 'The server is stopping.' };

const LISTEN_FAULTS: Readonly<Record<string, string>> = {
  EADDRINUSE: 'another program is listening there. Stop it, or choose another port with --listen',
  EACCES: 'this user may not use that port. Choose one above 1023 with --listen',
  EADDRNOTAVAIL: 'this machine has no such address',
  ENOTFOUND: 'no such host is known',
};

interface ListenerOptions extends LinkDependencies {
  readonly logger: LoggerPort;
  readonly gate: Gate;
  readonly tls?: { readonly cert: Buffer; readonly key: Buffer };
  /** The greeting is absent unless the client is Berth's own bridge. */
  readonly accept: (link: Link, greeting?: Greeting) => void;
  /** Asked of a link that is cut off, since it holds its sessions for as long as it is kept. */
  readonly isWorthKeeping: (link: Link) => boolean;
}

interface Bridge {
  readonly link: ResumableLink;
  readonly number: number;
  stopWaiting?: () => void;
}

/** `ws` itself closes without a reason. */
class ExplainingSocket extends WebSocket {
  override close(code?: number, reason?: string | Buffer): void {
    const tooLarge = 'A frame is larger than the limit serverFrameBytes. Send less at a time.';

    super.close(code, code === CLOSE.tooLarge ? tooLarge : reason);
  }
}

/** A browser fails unless one of its offers is chosen. The one with the token is the last resort. */
function chooseProtocol(offered: Set<string>): string | false {
  const names = [...offered];
  if (offered.has(LINK_PROTOCOL)) return LINK_PROTOCOL;

  return (
    names.find((name) => /^acp\b/.test(name)) ??
    names.find((name) => !holdsToken(name)) ??
    names[0] ??
    false
  );
}

function pathOf({ url = '' }: http.IncomingMessage): string {
  return url.replace(/\/?(?:\?.*)?$/, '');
}

function headersOf({ status }: Refusal): Record<string, string> {
  return {
    'Content-Type': 'text/plain; charset=utf-8',
    Connection: 'close',
    ...(status === 401 && { 'WWW-Authenticate': 'Bearer' }),
  };
}

/** The same for a socket and for the TLS socket over it. */
function peerOf({ remoteAddress, remotePort }: Socket): string {
  return `${remoteAddress}:${remotePort}`;
}

/** Takes WebSocket connections, and keeps those of bridges for a while after a cut. */
export class Listener {
  private readonly server: http.Server;
  private readonly sockets: WebSocketServer;
  /** The sockets that have not been let in, oldest first. */
  private readonly strangers = new Map<string, Socket>();
  private readonly links = new Set<Link>();
  /** By name. */
  private readonly bridges = new Map<string, Bridge>();
  private isDraining = false;

  constructor(private readonly options: ListenerOptions) {
    const { tls, limits } = options;

    this.sockets = new WebSocketServer({
      noServer: true,
      maxPayload: limits.serverFrameBytes,
      handleProtocols: chooseProtocol,
      WebSocket: ExplainingSocket,
    });
    this.sockets.on('headers', (headers) => headers.push(`Acp-Connection-Id: ${randomUUID()}`));

    this.server = tls ? https.createServer(tls) : http.createServer();
    this.server
      .on('connection', (socket) => this.watchStranger(socket))
      .on('request', (request, response) => this.answer(request, response))
      .on('upgrade', (request, _socket, head) => this.upgrade(request, head));
  }

  /** Resolves to the address that it is bound to. */
  async listen({ host, port }: ListenAddress): Promise<ListenAddress> {
    const { server, options } = this;

    try {
      await once(server.listen(port, host), 'listening');
    } catch (error) {
      const cause = LISTEN_FAULTS[stringOf(objectOf(error).code)] ?? messageOf(error);

      throw new Failure('listen', `Could not listen on ${nameOf({ host, port })}: ${cause}.`);
    }

    server.on('error', (error) =>
      options.logger.log('error', 'Could not take a connection', { cause: error.message }),
    );

    const bound = server.address();

    return bound && typeof bound === 'object'
      ? { host: bound.address, port: bound.port }
      : { host, port };
  }

  /** From now on, only connections that were cut can come back. */
  drain(): void {
    this.isDraining = true;
  }

  async close(): Promise<void> {
    const closed = once(this.server.close(), 'close');

    this.drain();
    for (const link of this.links) link.close(CLOSE.goingAway, STOPPING.reason);
    for (const socket of this.strangers.values()) socket.destroy();

    await waitAtMost(this.options.clock, FAREWELL_MS, closed);
    for (const socket of this.sockets.clients) socket.terminate();
  }

  /** The oldest gives way, so that sockets which only wait cannot keep a client out. */
  private watchStranger(socket: Socket): void {
    const { clock, limits } = this.options;
    const peer = peerOf(socket);

    const turnAway = (name: string): void => {
      this.strangers.get(name)?.destroy();
      this.strangers.delete(name);
    };

    const unschedule = clock.schedule(limits.serverGreetingSeconds * 1000, () => turnAway(peer));

    this.strangers.set(peer, socket);
    socket.once('close', () => {
      unschedule();
      if (this.strangers.get(peer) === socket) this.strangers.delete(peer);
    });

    const [oldest = peer] = this.strangers.keys();
    if (this.strangers.size > limits.serverStrangers) turnAway(oldest);
  }

  private answer(request: http.IncomingMessage, response: http.ServerResponse): void {
    if (pathOf(request) === HEALTH_PATH) {
      response
        .writeHead(this.isDraining ? 503 : 200, {
          'Content-Type': 'application/json',
          'Cache-Control': 'no-store',
          Connection: 'close',
        })
        .end(`${JSON.stringify({ status: this.isDraining ? 'draining' : 'ok' })}\n`);

      return;
    }

    const refusal = this.refusalOf(request) ?? { status: 426, reason: 'Connect by WebSocket.' };

    response.writeHead(refusal.status, headersOf(refusal)).end(`${refusal.reason}\n`);
  }

  private upgrade(request: http.IncomingMessage, head: Buffer): void {
    const raw = request.socket.on('error', () => undefined);
    const isBridge = protocolsOf(request).includes(LINK_PROTOCOL);
    const said = isBridge ? parseJson(stringOf(request.headers[GREETING_HEADER])) : undefined;
    const greeting = Greeting.safeParse(said).data;

    const refusal =
      this.refusalOf(request) ??
      (isBridge && !greeting
        ? { status: 400, reason: 'The greeting is not valid. Use the same Berth at both ends.' }
        : this.lackOfRoom(greeting));

    if (refusal) {
      this.refuse(raw, refusal);
      return;
    }

    this.sockets.handleUpgrade(request, raw, head, (socket) => {
      this.strangers.delete(peerOf(raw));

      if (greeting) this.admitBridge({ socket, raw }, greeting);
      else this.admit(new PlainLink(this.options), { socket, raw });
    });
  }

  private refusalOf(request: http.IncomingMessage): Refusal | undefined {
    return pathOf(request) === ACP_PATH ? this.options.gate.refusalOf(request) : NOT_FOUND;
  }

  private lackOfRoom(greeting: Greeting | undefined): Refusal | undefined {
    const limit = this.options.limits.serverConnections;
    const known = greeting && this.bridges.get(greeting.name);

    if (greeting?.resumes) {
      const isKept = known?.number === greeting.link && !known.link.destroyed;

      return isKept ? undefined : { status: LINK_GONE, reason: 'That connection has ended.' };
    }

    if (this.isDraining) return STOPPING;
    if (known || this.links.size < limit) return undefined;

    return {
      status: 503,
      reason: `The server has ${limit} connections already (the limit serverConnections).`,
    };
  }

  private refuse(raw: Socket, refusal: Refusal): void {
    const { status, reason } = refusal;
    const headers = Object.entries(headersOf(refusal)).map((pair) => pair.join(': '));
    const lines = [`HTTP/1.1 ${status} ${http.STATUS_CODES[status]}`, ...headers, '', reason];

    // A stranger must not be able to fill the log.
    this.options.logger.log('debug', 'Refused a connection', { status, peer: peerOf(raw) });
    raw.end(`${lines.join('\r\n')}\n`, () => raw.destroy());
  }

  private admit(link: Link, wire: Wire, greeting?: Greeting): void {
    this.options.logger.log('info', 'Connection', { peer: peerOf(wire.raw) });
    this.links.add(link.once('close', () => this.links.delete(link)));
    link.attach(wire);
    this.options.accept(link, greeting);
  }

  private admitBridge(wire: Wire, greeting: Greeting): void {
    const known = this.bridges.get(greeting.name);

    if (known && greeting.resumes) {
      known.stopWaiting?.();
      known.link.attach(wire);

      return;
    }

    const link = new ResumableLink(this.options);
    const bridge: Bridge = { link, number: greeting.link };

    link.on('cut', () => this.awaitReturn(bridge, this.options.limits.serverResumeSeconds * 1000));

    link.once('close', () => {
      bridge.stopWaiting?.();
      if (this.bridges.get(greeting.name) === bridge) this.bridges.delete(greeting.name);
    });

    known?.link.destroy();
    this.bridges.set(greeting.name, bridge);
    this.admit(link, wire, greeting);
  }

  private awaitReturn(bridge: Bridge, leftMs: number): void {
    const { clock, isWorthKeeping } = this.options;
    const ms = Math.min(leftMs, KEEP_CHECK_MS);

    bridge.stopWaiting = clock.schedule(ms, () => {
      if (leftMs > ms && isWorthKeeping(bridge.link)) this.awaitReturn(bridge, leftMs - ms);
      else bridge.link.destroy();
    });
  }
}
