import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type OutgoingMessage,
  request,
  ServerResponse,
} from 'node:http';
import type { Socket } from 'node:net';
import { finished } from 'node:stream/promises';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import { KIB } from '../../../domain/base/limits.js';
import {
  causeOf,
  Dial,
  type HostGate,
  loopbackAddresses,
  type ProxyOptions,
  proxyRefusal,
  type Route,
} from './proxy-dial.js';

export type { HostGate, ProxyOptions } from './proxy-dial.js';

const MAX_CONNECTIONS = 1024;
/** Requests that one connection may send ahead of their answers. */
const MAX_PIPELINED = 64;
const MAX_HEADER_BYTES = 64 * KIB;
const MAX_REASON_CHARACTERS = 300;

const HOP_BY_HOP = /^(?:connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade)$/i;
const BODILESS_METHODS = /^(?:GET|HEAD|DELETE|OPTIONS|TRACE)$/;

type Header = readonly [name: string, value: string];

interface Client {
  readonly gate: HostGate | undefined;
  /** One for each request that is not yet answered. */
  readonly requests: Set<AbortController>;
}

interface Target {
  readonly origin: URL;
  /** As the client wrote it. */
  readonly path: string;
}

type Work = (target: Target, dial: Dial) => Promise<void>;

/** The HTTP proxy that is a confined command's only way to the network. */
export class SandboxProxy {
  private readonly clients = new Map<Socket, Client>();
  private closed = false;

  /** It never listens, and has no timeouts: a request may wait for a person. */
  private readonly server = createServer({
    requestTimeout: 0,
    headersTimeout: 0,
    keepAliveTimeout: 0,
    requireHostHeader: false,
    maxHeaderSize: MAX_HEADER_BYTES,
  });

  constructor(private readonly options: ProxyOptions) {
    // Whether a body is welcome is for the origin to say.
    for (const event of ['request', 'checkContinue', 'checkExpectation']) {
      this.server.on(event, (incoming: IncomingMessage, response: ServerResponse) => {
        void this.serve(incoming, response, (target, dial) =>
          forward(incoming, response, target, dial),
        );
      });
    }

    this.server.on('connect', (incoming: IncomingMessage, _socket, head: Buffer) => {
      const response = takeOver(incoming, head);
      if (!response) return;

      void this.serve(incoming, response, async ({ origin }, dial) => {
        const upstream = await dial.tunnel(origin);

        incoming.socket.write('HTTP/1.1 200 Connection Established\r\n\r\n');
        await splice(incoming.socket, upstream);
      });
    });

    this.server.on('upgrade', (incoming: IncomingMessage, _socket, head: Buffer) => {
      if (hasBody(incoming)) {
        this.declineUpgrade(incoming, head);
        return;
      }

      const response = takeOver(incoming, head);
      if (!response) return;

      void this.serve(incoming, response, (target, dial) =>
        forward(incoming, response, target, dial, true),
      );
    });
  }

  /** Serves one connection of a confined command. An undefined gate reaches only the sandbox's own servers. */
  accept(socket: Socket, gate: HostGate | undefined): void {
    socket.on('error', () => socket.destroy());

    if (this.closed || socket.destroyed) {
      socket.destroy();
    } else if (this.clients.size >= MAX_CONNECTIONS) {
      socket.write("HTTP/1.1 503 Berth's sandbox has too many open connections\r\n\r\n");
      socket.destroySoon();
    } else {
      this.clients.set(socket, { gate, requests: new Set() });
      socket.once('close', () => this.release(socket));
      socket.allowHalfOpen = true;
      this.server.emit('connection', socket.setNoDelay());
      socket.resume();
    }
  }

  /** Ends every connection. */
  close(): void {
    this.closed = true;

    for (const socket of this.clients.keys()) this.release(socket);
  }

  private release(socket: Socket): void {
    for (const pending of this.clients.get(socket)?.requests ?? []) pending.abort();
    this.clients.delete(socket);
    socket.destroy();
  }

  /** Never rejects. */
  private async serve(
    incoming: IncomingMessage,
    response: ServerResponse,
    work: Work,
  ): Promise<void> {
    const { socket } = incoming;
    const client = this.clients.get(socket);
    if (!client || client.requests.size >= MAX_PIPELINED) {
      reset(socket);
      return;
    }

    const controller = new AbortController();
    const { signal } = controller;
    let target: Target | undefined;

    client.requests.add(controller);

    try {
      if (!response.socket) await once(response, 'socket', { signal });

      target = targetOf(incoming);
      await work(target, new Dial(this.options, client.gate, signal));
    } catch (error) {
      if (signal.aborted || response.headersSent || isFailure(error, 'no_listener')) reset(socket);
      else explain(response, error, target);
    } finally {
      client.requests.delete(controller);
      controller.abort();
      incoming.resume();
    }
  }

  /** Node does not parse the body of an offer to upgrade, so it reads the request anew without it. */
  private declineUpgrade(incoming: IncomingMessage, head: Buffer): void {
    const { socket, method, url, httpVersion } = incoming;
    const headers = headersOf(incoming).filter(([name]) => !/^upgrade$/i.test(name));
    const response = responseTo(incoming);
    if (!response) return;

    response.detachSocket(socket);
    socket.unshift(Buffer.concat([headOf(`${method} ${url} HTTP/${httpVersion}`, headers), head]));
    this.server.emit('connection', socket);
  }
}

/** Resets the connection instead if an earlier request on it is still being answered. */
function responseTo(incoming: IncomingMessage): ServerResponse | undefined {
  const response = new ServerResponse(incoming);

  try {
    response.assignSocket(incoming.socket);

    return response;
  } catch {
    reset(incoming.socket);

    return undefined;
  }
}

/** Looks after a connection that Node's server has let go of. */
function takeOver(incoming: IncomingMessage, head: Buffer): ServerResponse | undefined {
  const { socket } = incoming;
  const response = responseTo(incoming);
  if (!response) return undefined;

  response.shouldKeepAlive = false;
  response.on('finish', () => socket.destroySoon());
  socket.on('drain', () => response.emit('drain'));
  socket.unshift(head);
  socket.once('end', () => {
    // The client has hung up without waiting for an answer.
    if (socket.readableFlowing === null) socket.destroy();
  });

  return response;
}

function targetOf({ method, url = '' }: IncomingMessage): Target {
  const scheme = url.endsWith(':80') ? 'http' : 'https';
  const [, start = '', rest = ''] =
    method === 'CONNECT'
      ? (/^(\w+:\/\/[^/?#@\\]+:\d+)$/.exec(`${scheme}://${url}`) ?? [])
      : (/^(https?:\/\/[^/?#\\]+)([/?].*)?$/i.exec(url) ?? []);

  if (!URL.canParse(start)) {
    throw new Failure(
      'invalid_input',
      "Berth's sandbox proxy takes an absolute http or https URL, or CONNECT host:port.",
    );
  }

  return { origin: new URL(new URL(start).origin), path: rest.startsWith('/') ? rest : `/${rest}` };
}

/** Passes one request on, over a connection of its own, and the answer back. */
async function forward(
  incoming: IncomingMessage,
  response: ServerResponse,
  { origin, path }: Target,
  dial: Dial,
  upgrade = false,
): Promise<void> {
  // A proxy that is shown a TRACE may echo it, password and all.
  const plain = origin.protocol === 'http:' && !upgrade && incoming.method !== 'TRACE';
  const route = await (plain ? dial.route(origin) : dial.endToEnd(origin));
  const outgoing = request({
    method: incoming.method,
    path: route.proxyHeaders ? origin.origin + path : path,
    headers: requestHeaders(incoming, origin, route, upgrade).flat(),
    maxHeaderSize: MAX_HEADER_BYTES,
    createConnection: () => route.socket,
  });

  const answer = await new Promise<IncomingMessage>((resolve, reject) => {
    outgoing.on('error', reject).on('response', resolve);
    outgoing.on('close', () => reject(new Error('The connection was closed.')));
    outgoing.once('socket', (socket) => socket.resume());
    outgoing.on('continue', () => incoming.headers.expect && response.writeContinue());

    if (upgrade) {
      outgoing.on('upgrade', (switched, socket, head) => {
        socket.unshift(head);
        resolve(switched);
      });
    }

    sendHead(outgoing);
    incoming.pipe(outgoing);
  });
  const { statusCode = 0, statusMessage } = answer;

  if (route.proxyHeaders && statusCode === 407) throw proxyRefusal(statusCode);

  if (upgrade && statusCode === 101) {
    const headers = [...endToEndHeaders(answer), ...upgradeHeaders(answer)];

    incoming.socket.write(headOf(`HTTP/1.1 101 ${statusMessage}`, headers));

    return splice(incoming.socket, route.socket);
  }

  response.sendDate = false;
  response.writeHead(statusCode, statusMessage, endToEndHeaders(answer).flat());
  sendHead(response);
  answer.pipe(response);

  try {
    await Promise.all([finished(answer), finished(response)]);
  } finally {
    incoming.unpipe(outgoing);
  }
}

function requestHeaders(
  incoming: IncomingMessage,
  origin: URL,
  route: Route,
  upgrade: boolean,
): Header[] {
  const headers = endToEndHeaders(incoming);
  const [hostName = 'Host', claimed] = headers.find(([name]) => /^host$/i.test(name)) ?? [];
  const { 'transfer-encoding': coding, 'content-length': length } = incoming.headers;
  const framing: Header[] = [];

  if (coding) framing.push(['Transfer-Encoding', coding]);
  else if (!length && !BODILESS_METHODS.test(incoming.method ?? '')) {
    framing.push(['Content-Length', '0']);
  }

  return [
    // Outside, another name could lead to a site that shares the address but was not allowed.
    [hostName, claimed && loopbackAddresses(origin) ? claimed : origin.host],
    ...headers.filter(([name]) => !/^host$/i.test(name)),
    ...framing,
    ...Object.entries(route.proxyHeaders ?? {}),
    ...(upgrade ? upgradeHeaders(incoming) : []),
  ];
}

/** Unlike `flushHeaders`, this keeps bytes above 127 as they are. */
function sendHead(message: OutgoingMessage): void {
  message.write('', 'latin1');
}

function hasBody({ headers }: IncomingMessage): boolean {
  return 'transfer-encoding' in headers || Number(headers['content-length']) > 0;
}

function headersOf({ rawHeaders }: IncomingMessage): Header[] {
  return rawHeaders.flatMap((name, index): Header[] =>
    index % 2 === 0 ? [[name, rawHeaders[index + 1] ?? '']] : [],
  );
}

function endToEndHeaders(message: IncomingMessage): Header[] {
  const named = new Set(message.headers.connection?.toLowerCase().split(/\s*,\s*/));

  // Without its length, a body would be read as another request.
  named.delete('content-length');

  return headersOf(message).filter(
    ([name]) => !HOP_BY_HOP.test(name) && !named.has(name.toLowerCase()),
  );
}

function upgradeHeaders({ headers }: IncomingMessage): Header[] {
  return [
    ['Connection', 'Upgrade'],
    ['Upgrade', headers.upgrade ?? ''],
  ];
}

function headOf(firstLine: string, headers: readonly Header[]): Buffer {
  const lines = [firstLine, ...headers.map((header) => header.join(': ')), '', ''];

  return Buffer.from(lines.join('\r\n'), 'latin1');
}

/** Joins two connections until both directions have ended, or one of them breaks. */
async function splice(client: Socket, upstream: Socket): Promise<void> {
  client.pipe(upstream).pipe(client);

  await Promise.all([finished(client), finished(upstream)]);
}

/** Of a failed CONNECT, most programs show only the reason phrase. */
function explain(response: ServerResponse, error: unknown, target: Target | undefined): void {
  const refused = isFailure(error, 'permission_denied');
  const text =
    refused || !target
      ? causeOf(error)
      : `Berth's sandbox could not reach ${target.origin.host}: ${causeOf(error)}`;
  const reason = text.replace(/[^ -~]+/g, ' ').slice(0, MAX_REASON_CHARACTERS);
  const body = `${text}\n`;

  response
    .writeHead(refused ? 403 : target ? 502 : 400, reason, {
      'Content-Type': 'text/plain; charset=utf-8',
      'Content-Length': Buffer.byteLength(body),
    })
    .end(body);
}

/** Tells the client that something broke, where a plain close could pass for the end of an answer. */
function reset(socket: Socket): void {
  try {
    socket.resetAndDestroy();
  } catch {
    // Only TCP has resets.
    socket.destroy();
  }
}
