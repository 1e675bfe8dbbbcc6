/* eslint-disable @typescript-eslint/no-explicit-any -- tests reach into raw protocol JSON */
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';

export type Json = any;
export type Handlers = Record<string, (params: Json) => unknown>;

export class RpcError extends Error {
  constructor(
    readonly code: number,
    message: string,
    readonly data?: Json,
  ) {
    super(message);
  }
}

/** Answers a permission request with its option of this kind. */
export const choose =
  (kind: string) =>
  ({ options }: Json) => ({
    outcome: { outcome: 'selected', optionId: options.find((o: Json) => o.kind === kind).optionId },
  });

export const updatesIn = (messages: Json[], kind?: string): Json[] =>
  messages
    .map((message) => message.params?.update)
    .filter((update) => update && (!kind || update.sessionUpdate === kind));

export const textIn = (messages: Json[], kind = 'agent_message_chunk'): string =>
  updatesIn(messages, kind)
    .map((update) => update.content.text ?? '')
    .join('');

/** Each card as the editor would hold it after these messages. */
export function cardsIn(messages: Json[]): Json[] {
  const cards = new Map<string, Json>();

  for (const update of updatesIn(messages).filter(({ toolCallId }) => toolCallId)) {
    cards.set(update.toolCallId, { ...cards.get(update.toolCallId), ...update });
  }

  return [...cards.values()];
}

const GONE = { error: { message: 'The agent is gone.' } };

/** The editor's end of a connection, in raw JSON-RPC so that it sees exactly what was sent. */
export class Editor {
  /** Every message from the agent. A line that is no JSON is kept as `{ garbage }`. */
  readonly received: Json[] = [];
  /** The method of each request that was sent, by id. */
  readonly methods = new Map<number, string>();
  /** The parameters of each, by id. */
  readonly sent = new Map<number, Json>();
  private readonly endings = new Map<string, (state: Json) => void>();
  private readonly waiting = new Map<number, (response: Json) => void>();
  private isGone = false;

  constructor(
    readonly fromAgent: Readable,
    readonly toAgent: Writable,
    readonly handlers: Handlers = {},
  ) {
    toAgent.on('error', () => {});

    createInterface({ input: fromAgent })
      .on('line', (line) => this.receive(line))
      .on('close', () => {
        this.isGone = true;
        for (const answer of this.waiting.values()) answer(GONE);
      });
  }

  /** Rejects with an `RpcError`. Nobody has to await it. */
  request(method: string, params: Json = {}): Promise<Json> {
    const id = this.methods.size + 1;

    const result = new Promise((resolve, reject) => {
      this.waiting.set(id, ({ result, error }) =>
        error ? reject(new RpcError(error.code, error.message, error.data)) : resolve(result),
      );
    });

    result.catch(() => {});
    this.methods.set(id, method);
    this.sent.set(id, params);
    this.send({ id, method, params });
    if (this.isGone) this.waiting.get(id)?.(GONE);

    return result;
  }

  /** Resolves to the next state of v2 that ends work in this session. */
  nextEnd(sessionId: string): Promise<Json> {
    return new Promise((resolve) => this.endings.set(sessionId, resolve));
  }

  notify(method: string, params: Json) {
    this.send({ method, params });
  }

  /** The parameters of each of the agent's calls of this method. */
  calls(method: string): Json[] {
    return this.received.filter((message) => message.method === method).map(({ params }) => params);
  }

  updates(kind?: string) {
    return updatesIn(this.received, kind);
  }

  text(kind?: string) {
    return textIn(this.received, kind);
  }

  private send(message: Json) {
    this.toAgent.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);
  }

  private receive(line: string) {
    let message;

    try {
      message = JSON.parse(line);
    } catch {
      message = { garbage: line };
    }

    this.received.push(message);

    const { sessionId, update } = message.params ?? {};
    if (update?.stopReason) this.endings.get(sessionId)?.(update);

    if (message.method && 'id' in message) void this.serve(message);
    else if (!message.method) this.waiting.get(message.id)?.(message);
  }

  private async serve({ id, method, params }: Json) {
    try {
      const handler = this.handlers[method];
      if (!handler) throw new RpcError(-32601, `No ${method} here`);

      this.send({ id, result: (await handler(params)) ?? {} });
    } catch (error: Json) {
      this.send({ id, error: { code: error.code ?? -32603, message: error.message } });
    }
  }
}
