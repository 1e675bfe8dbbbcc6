import {
  createServer,
  type IncomingHttpHeaders,
  type IncomingMessage,
  type Server,
  type ServerResponse,
} from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo, Socket } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import type { ProviderApi } from '../../src/ports/configuration.js';
import { type Output, type Wire, WIRES } from './model-server-wires.js';

export { chatDelta, ndjson, sse } from './model-server-wires.js';

export type Step = Output | { hang: true } | { cut: true };

export type Reply =
  | Iterable<Step>
  | AsyncIterable<Step>
  | { status: number; message: string; headers?: Record<string, string> }
  /** The body exactly, whole or in pieces. By default a 200 event stream. */
  | {
      raw: string | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;
      status?: number;
      headers?: Record<string, string>;
    };

export interface ReceivedRequest {
  api: ProviderApi;
  path: string;
  // eslint-disable-next-line @typescript-eslint/no-explicit-any -- tests reach into any wire's JSON
  body: any;
  bytes: number;
  headers: IncomingHttpHeaders;
  model: string;
  /** All that the request says: system prompt, messages, arguments and results. */
  text: string;
  /** The texts of its tool results, oldest first. */
  results: string[];
  toolNames: string[];
  /** How many steps or raw pieces of the reply have been written. */
  sent: number;
  /** Whether the connection closed before the reply was whole. */
  aborted: boolean;
  /** Resolves when the reply has ended, either way. */
  closed: Promise<void>;
}

export type Script = (request: ReceivedRequest) => Reply | Promise<Reply>;

/** A scripted model provider on loopback. It speaks all five wires, chosen by the path. */
export class ModelServer {
  /** Without a path: append `/v1` for every wire but Anthropic's. */
  url = '';
  readonly requests: ReceivedRequest[] = [];
  /** Everything but requests for a reply, as `METHOD /path`. */
  readonly otherRequests: string[] = [];
  /** JSON to answer other requests with, by path. The rest get 404. */
  pages: Record<string, unknown> = {};
  /** Every connection so far, open or closed. */
  readonly sockets: Socket[] = [];

  private constructor(
    readonly http: Server,
    public script: Script,
  ) {}

  static async start(
    script: Script = () => [{ text: 'ok' }],
    tls?: { key: string; cert: string },
  ): Promise<ModelServer> {
    const options = { noDelay: true, keepAliveTimeout: 120_000 };
    const http = tls ? createTlsServer({ ...options, ...tls }) : createServer(options);
    const server = new ModelServer(http, script);

    http.on('connection', (socket) => server.sockets.push(socket));
    http.on('request', (request: IncomingMessage, response: ServerResponse) => {
      server.serve(request, response).catch((error) => {
        // A mistake in a script should fail its test readably, and not be retried.
        if (response.headersSent) response.destroy();
        else sendJson(response, 400, { error: { message: `The script failed: ${error}` } });
      });
    });

    await new Promise<void>((resolve) => http.listen(0, '127.0.0.1', resolve));
    server.url = `${tls ? 'https' : 'http'}://127.0.0.1:${(http.address() as AddressInfo).port}`;

    return server;
  }

  get connections(): number {
    return this.sockets.length;
  }

  close(): Promise<void> {
    for (const socket of this.sockets) socket.destroy();

    return new Promise((resolve) => this.http.close(() => resolve()));
  }

  private async serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const json = await readText(incoming);
    const path = new URL(incoming.url ?? '/', this.url).pathname;
    const wire = incoming.method === 'POST' && WIRES.find((each) => each.path.test(path));

    if (!wire) {
      this.otherRequests.push(`${incoming.method} ${path}`);

      const page = this.pages[path];
      return sendJson(response, page ? 200 : 404, page ?? { error: { message: 'Not found' } });
    }

    const body = JSON.parse(json);
    const request: ReceivedRequest = {
      api: wire.api,
      path,
      body,
      bytes: Buffer.byteLength(json),
      headers: incoming.headers,
      model: body.model ?? /models\/(.+):\w+$/.exec(path)?.[1],
      text: stringsIn({ ...body, tools: undefined }).join('\n'),
      results: wire.results(body),
      toolNames: wire.toolNames(body),
      sent: 0,
      aborted: false,
      closed: new Promise((resolve) => {
        response.on('close', () => {
          request.aborted = !response.writableFinished;
          resolve();
        });
      }),
    };
    this.requests.push(request);

    await play(await this.script(request), wire, request, response);
  }
}

async function play(reply: Reply, wire: Wire, request: ReceivedRequest, response: ServerResponse) {
  const streaming = { 'content-type': 'text/event-stream' };

  if ('message' in reply) {
    const error = { message: reply.message, code: reply.status };

    return sendJson(response, reply.status, { error }, reply.headers);
  }

  if ('raw' in reply) {
    response.writeHead(reply.status ?? 200, { ...streaming, ...reply.headers }).flushHeaders();

    for await (const piece of typeof reply.raw === 'string' ? [reply.raw] : reply.raw) {
      if (response.destroyed) return;
      await write(response, request, piece);
    }

    return void response.end();
  }

  const encoder = wire.encoder();
  response.writeHead(200, streaming).flushHeaders();
  response.write(encoder.start());

  for await (const step of reply) {
    if (response.destroyed || 'hang' in step) return;
    if ('cut' in step) return void response.socket?.end();

    await write(response, request, encoder.output(step));
  }

  response.end(encoder.end());
}

async function write(
  response: ServerResponse,
  request: ReceivedRequest,
  data: string | Uint8Array,
) {
  request.sent += 1;
  if (response.write(data)) return;

  await new Promise<void>((resolve) => {
    const finish = () => {
      response.off('drain', finish).off('close', finish);
      resolve();
    };

    response.on('drain', finish).on('close', finish);
  });
}

function sendJson(response: ServerResponse, status: number, value: unknown, headers = {}) {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(JSON.stringify(value));
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];

  return typeof value === 'object' && value ? Object.values(value).flatMap(stringsIn) : [];
}
