import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { PassThrough, Writable } from 'node:stream';
import { type ClientOptions, WebSocket } from 'ws';
import { Editor, type Handlers, type Json } from './editor.js';
import type { Agent, Trial } from './trial.js';
import { type Server, startServer, TOKEN } from './server-process.js';

export { TOKEN };

/** The servers and proxies of each test, which end after its agents. */
export function useServers(trial: Trial) {
  const servers: Server[] = [];
  const proxies: Proxy[] = [];

  const stop = async () => {
    await Promise.all(trial.agents.map((agent) => agent.quit()));
    for (const proxy of proxies.splice(0)) proxy.close();
    await Promise.all(servers.splice(0).map((server) => server.stop()));
  };

  return {
    stop,

    async start(...options: Parameters<typeof startServer> extends [unknown, ...infer R] ? R : []) {
      servers.push(await startServer(trial, ...options));

      return servers.at(-1)!;
    },

    async proxy(to: Server) {
      proxies.push(await new Proxy(to).listen());

      return proxies.at(-1)!;
    },
  };
}

/** Stands between clients and a server, as a network or a balancer does. */
export class Proxy {
  url = '';
  /** How many connections it has passed on. */
  passed = 0;
  /** Answers a bridge that wants its link back as another server would. */
  forgetsLinks = false;
  private readonly sockets = new Set<Socket>();
  private readonly listener = createServer((socket) =>
    socket.on('error', () => {}).once('data', (head) => this.pass(socket, head)),
  );

  /** Without a target, it turns every connection away. */
  constructor(public target: { port: number } | undefined) {}

  async listen() {
    await once(this.listener.listen(0, '127.0.0.1'), 'listening');
    this.url = `ws://127.0.0.1:${(this.listener.address() as AddressInfo).port}/acp`;

    return this;
  }

  /** What is sent from now until the cut is lost. */
  swallow() {
    for (const socket of this.sockets) socket.unpipe().resume();
  }

  cut(next = this.target) {
    this.target = next;
    for (const socket of this.sockets) socket.destroy();
  }

  goDown() {
    this.target = undefined;
    this.cut();
  }

  close() {
    this.goDown();
    this.listener.close();
  }

  private pass(near: Socket, head: Buffer) {
    if (!this.target) return void near.destroy();

    if (this.forgetsLinks && head.includes('"resumes":true')) {
      return void near.end('HTTP/1.1 410 Gone\r\n\r\n');
    }

    const far = connect(this.target.port, '127.0.0.1');

    far.write(head);
    this.passed += 1;

    for (const [from, to] of [
      [near, far],
      [far, near],
    ] as const) {
      this.sockets.add(from.setNoDelay().on('error', () => {}));
      from.pipe(to);
      from.on('close', () => (this.sockets.delete(from), to.end()));
    }
  }
}

/** Resolves to the open socket, or rejects with the status of the refusal. */
export async function dial(url: string, options: ClientOptions = {}, protocols: string[] = []) {
  const socket = new WebSocket(url, protocols, {
    headers: { authorization: `Bearer ${TOKEN}` },
    ...options,
  });

  await once(socket, 'open');

  return socket.on('error', () => {});
}

/** A client that speaks plain ACP on the socket, and knows nothing of Berth. */
export function editorOn(socket: WebSocket, handlers?: Handlers) {
  const input = new PassThrough();
  const output = new Writable({ write: (line, _, done) => socket.send(`${line}`.trim(), done) });

  socket.on('message', (data) => input.write(`${data}\n`)).on('close', () => input.end());

  return new Editor(input, output, handlers);
}

/** Such a client, after `initialize`. */
export async function greet(socket: WebSocket, clientCapabilities: Json = {}, handlers?: Handlers) {
  const agent = editorOn(socket, handlers) as Agent;

  agent.initialized = await agent.request('initialize', { protocolVersion: 1, clientCapabilities });

  return agent;
}
