// The real core over the in-memory adapters, served to editors that speak raw JSON-RPC.
import { PassThrough } from 'node:stream';
import { afterEach, expect } from '@jest/globals';
import { LineTransport } from '../../../../src/adapters/acp/line-transport.js';
import { type ProtocolVersion, serveAcp } from '../../../../src/adapters/acp/serve-acp.js';
import type { Script } from '../../../../src/adapters/memory/scripted-model.js';
import { attachmentFactory } from '../../../../src/composition/attachment-container.js';
import type { AccountStatus } from '../../../../src/ports/account.js';
import { type Core, createCore, PROJECT } from '../../../support/core.js';
import { Editor, type Handlers, type Json } from '../../../support/editor.js';
import { schemaBreaches } from '../../../support/wire-schema.js';

export const INFO = { name: 'editor', version: '1' };
export const HANG = [{ text: 'Working' }, { hang: true }] as const;

const editors: Client[] = [];

afterEach(async () => {
  const ended = editors.splice(0);

  await Promise.all(ended.map(({ server }) => server.close()));
  expect(ended.flatMap(schemaBreaches)).toEqual([]);
});

export class Client extends Editor {
  readonly server;
  sessionId = '';
  setup: Json;

  constructor(
    readonly core: Core = createCore(),
    protocol?: ProtocolVersion,
  ) {
    const [input, output] = [new PassThrough(), new PassThrough()];
    let status: AccountStatus = { state: 'unauthenticated', providers: [] };

    super(output, input);
    editors.push(this);

    this.server = serveAcp({
      ...core.adapters,
      connect: (rules) => new LineTransport({ input, output, ...rules }),
      protocol,
      runtime: core.runtime,
      account: {
        status: async () => status,
        refresh: async () => {},
        useOffline: async () => void (status = { state: 'not_required', providers: [] }),
        logout: async () => void (status = { state: 'unauthenticated', providers: [] }),
      },
      environment: () => ({}),
      createAttachment: attachmentFactory(core.adapters, () =>
        Promise.reject(new Error('No links.')),
      ),
      version: '1.2.3',
      loginCommand: { command: '/bin/node', args: ['/berth.js', 'login'] },
    });
  }

  static async initialized(core?: Core, capabilities = {}) {
    const client = new Client(core);
    await client.request('initialize', { protocolVersion: 2, info: INFO, capabilities });

    return client;
  }

  static async open(
    script: Script,
    { mode = 'yolo', handlers = {} as Handlers, capabilities = {}, core = createCore() } = {},
  ) {
    const client = await Client.initialized(core, capabilities);
    const configOptions = [{ configId: 'mode', type: 'id', value: mode }];

    core.model.script = script;
    Object.assign(client.handlers, handlers);
    client.setup = await client.request('session/new', { cwd: PROJECT, configOptions });
    client.sessionId = client.setup.sessionId;

    return client;
  }

  /** Another connection, which resumes the session. */
  async joined(params: Json = {}) {
    const client = await Client.initialized(this.core);

    client.sessionId = this.sessionId;
    await client.ask('session/resume', { cwd: PROJECT, ...params });

    return client;
  }

  ask(method: string, params: Json = {}) {
    return this.request(method, { sessionId: this.sessionId, ...params });
  }

  submit(text: string, params: Json = {}) {
    return this.ask('session/prompt', { prompt: [{ type: 'text', text }], ...params });
  }

  /** Resolves to the state that ends its work. */
  async turn(text = 'Go on.') {
    const before = this.ends().length;
    await this.submit(text);

    return this.until(() => this.ends()[before]);
  }

  of(kind: string, sessionId = this.sessionId): Json[] {
    return this.calls('session/update')
      .filter((params) => params.sessionId === sessionId && params.update.sessionUpdate === kind)
      .map(({ update }) => update);
  }

  ends() {
    return this.of('state_update').filter(({ stopReason }) => stopReason);
  }

  states(sessionId?: string) {
    return this.of('state_update', sessionId).map(({ state, stopReason }) => stopReason ?? state);
  }

  /** The texts that the editor holds in the end, of one kind of message. */
  messages(kind = 'agent_message') {
    const texts = new Map<string, string>();

    for (const { sessionUpdate, messageId, content } of this.updates()) {
      if (sessionUpdate === kind) texts.set(messageId, '');
      if (sessionUpdate === `${kind}_chunk`)
        texts.set(messageId, (texts.get(messageId) ?? '') + content.text);
    }

    return [...texts.values()].filter(Boolean);
  }

  /** The deadline is only there to name a hang. */
  async until<T>(find: () => T): Promise<NonNullable<T>> {
    for (const end = Date.now() + 20_000; Date.now() < end;) {
      const found = find();
      if (found) return found;

      await this.core.clock.settle();
      await new Promise((resolve) => setImmediate(resolve));
    }

    throw new Error(
      `It never happened: ${String(find)}\n${JSON.stringify(this.updates().slice(-8))}`,
    );
  }
}

/** With a turn that runs until it is stopped. */
export async function busy() {
  const client = await Client.open([HANG, 'Next.']);

  await client.submit('Work.');
  await client.until(() => client.text());

  return client;
}
