// serveAcp in front of a scripted runtime, seen from the editor's end of two streams.
import { PassThrough } from 'node:stream';
import { LineTransport } from '../../../src/adapters/acp/line-transport.js';
import { serveAcp } from '../../../src/adapters/acp/serve-acp.js';
// Loaded ahead, since turns of the event loop stand in for time here.
import '../../../src/adapters/acp/v1/serve.js';
import { CountingIds } from '../../../src/adapters/memory/counting-ids.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { MemoryLogger } from '../../../src/adapters/memory/memory-logger.js';
import { attachmentFactory } from '../../../src/composition/attachment-container.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import type { AccountPort, AccountStatus } from '../../../src/ports/account.js';
import { ScriptedRuntime } from '../../support/scripted-runtime.js';

export const KEY = 'sk-made-up-for-this-test';
export const SETUP = { cwd: '/project', mcpServers: [] };
export const HELLO = { sessionId: 'session_1', prompt: [{ type: 'text', text: 'Hello' }] };

type Message = ReturnType<typeof JSON.parse>;

export class Wire {
  readonly input = new PassThrough();
  readonly output = new PassThrough();
  readonly runtime = new ScriptedRuntime();
  readonly received: Message[] = [];
  status: AccountStatus = { state: 'unauthenticated', providers: [] };

  readonly account: AccountPort = {
    status: async () => this.status,
    refresh: async () => void (this.status = { state: 'authenticated', providers: ['openai'] }),
    useOffline: async () => void (this.status = { state: 'not_required', providers: [] }),
    logout: async () => void (this.status = { state: 'unauthenticated', providers: [] }),
  };

  private readonly services = {
    clock: new FakeClock(),
    ids: new CountingIds(),
    logger: new MemoryLogger(),
  };

  readonly server = serveAcp({
    connect: (rules) => new LineTransport({ input: this.input, output: this.output, ...rules }),
    runtime: this.runtime,
    account: this.account,
    environment: () => ({}),
    ...this.services,
    createAttachment: attachmentFactory(this.services, () =>
      Promise.reject(new Error('no links here')),
    ),
    limits: { ...DEFAULT_LIMITS, messageBytes: 1000 },
    redactor: new Redactor([KEY]),
    version: '1.2.3',
    loginCommand: { command: '/bin/node', args: ['/berth.js', 'login'] },
  });

  private nextId = 100;

  constructor() {
    let rest = '';

    this.output.setEncoding('utf8').on('data', (text) => {
      const lines = (rest + text).split('\n');

      rest = lines.pop()!;
      this.received.push(...lines.map((line) => JSON.parse(line)));
    });
  }

  static async initialized(clientCapabilities = {}) {
    const wire = new Wire();
    await wire.request('initialize', { protocolVersion: 1, clientCapabilities });

    return wire;
  }

  /** With a prompt whose turn is running. */
  static async busy(clientCapabilities = {}) {
    const wire = await Wire.initialized(clientCapabilities);
    await wire.request('session/new', SETUP);
    wire.send({ id: 'prompt', method: 'session/prompt', params: HELLO });
    await wire.until(() => wire.runtime.handle.submissions.length);
    wire.runtime.handle.startTurn();

    return wire;
  }

  send(message: object) {
    this.input.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  request(method: string, params: object = {}) {
    const id = this.nextId++;
    this.send({ id, method, params });

    return this.response(id);
  }

  response(id: string | number | null) {
    return this.until(() => this.received.find((message) => message.id === id && !message.method));
  }

  call(method: string) {
    return this.until(() => this.received.find((message) => message.method === method));
  }

  /** Everything here happens in memory, so turns of the event loop stand in for time. */
  async until<T>(find: () => T): Promise<NonNullable<T>> {
    for (let turn = 0; turn < 10_000; turn += 1) {
      const found = find();
      if (found) return found;

      await new Promise((resolve) => setImmediate(resolve));
    }

    throw new Error(`It never happened: ${String(find)}`);
  }
}
