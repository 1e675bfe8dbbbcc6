import type { AnyMessage, AnyRequest, JsonRpcId } from '@agentclientprotocol/sdk/unstable';
import { cancelled, Deferred } from '../../../domain/base/async.js';
import { Failure } from '../../../domain/base/failure.js';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import { errorOf, type Reply, request, withMeta } from './messages.js';

export const PROMPT = 'session/prompt';
export const FOLLOW = '_berth/follow';

/** Twice would show. All else comes to the same, and a prompt of version 2 has a key that sees to it. */
const UNREPEATABLE = new Set(['session/fork', 'session/load', '_session/steering']);

/** A request of the editor's that has had no answer. */
export interface Open {
  request: AnyRequest;
  readonly sessionId: string;
  /** Of a prompt of version 1: the name by which another link can ask what became of it. */
  readonly inputId?: string;
  /** On the present link. */
  isSent: boolean;
  /** On any, unless the server is known not to have taken it. */
  wasSent: boolean;
  /** The present link's server is stopping, and has turned it away. */
  awaitsNextLink?: boolean;
}

/** What the editor asks of servers. Each gets one answer, however many links that takes. */
export class EditorRequests {
  /** In the order that they came. */
  private readonly open = new Map<JsonRpcId, Open>();
  private answered: Deferred | undefined;

  constructor(private readonly toEditor: (message: AnyMessage) => void) {}

  get all(): Open[] {
    return [...this.open.values()];
  }

  get(id: JsonRpcId): Open | undefined {
    return this.open.get(id);
  }

  promptsOf(sessionId: string): Open[] {
    return this.all.filter(
      (open) => open.sessionId === sessionId && [PROMPT, FOLLOW].includes(open.request.method),
    );
  }

  /** A prompt is marked with `name`, in the way of its version. */
  add(given: AnyRequest, name: string, version: number): Open {
    const { id, method, params } = given;
    const sessionId = stringOf(objectOf(params).sessionId);
    const inputId = method === PROMPT && version === 1 ? name : undefined;
    const open: Open = { request: given, sessionId, inputId, isSent: false, wasSent: false };

    if (inputId) {
      open.request = { ...given, params: withMeta(params, { 'berth/input': inputId }) };
    } else if (method === PROMPT) {
      const idempotencyKey = objectOf(params).idempotencyKey ?? name;

      open.request = { ...given, params: { ...objectOf(params), idempotencyKey } };
    }

    this.open.set(id, open);

    return open;
  }

  answer(open: Open, reply: Reply): void {
    const { id } = open.request;
    if (this.open.get(id) !== open) return;

    this.open.delete(id);
    this.toEditor({ jsonrpc: '2.0', id, ...reply });
    this.noteAnswer();
  }

  cancel(open: Open): void {
    this.answer(
      open,
      open.inputId ? { result: { stopReason: 'cancelled' } } : { error: errorOf(cancelled()) },
    );
  }

  /** Decides what becomes of each, now that the link is lost. No prompt that may have run is run again. */
  recall(refusal: Failure | undefined): void {
    for (const open of this.all) {
      const { sessionId, inputId, isSent } = open;
      const { id, method, params } = open.request;

      open.isSent = open.awaitsNextLink = false;
      if (!isSent) continue;

      if (refusal) {
        this.answer(open, { error: errorOf(refusal) });
      } else if (inputId) {
        open.request = request(id, FOLLOW, { sessionId, inputId });
      } else if (UNREPEATABLE.has(method) || objectOf(params).replayFrom) {
        const message = `The connection to the server was lost during ${method}, which may or may not have been carried out.`;

        this.answer(open, { error: errorOf(new Failure('outcome_unknown', message)) });
      }
    }
  }

  /** Resolves once none is left but prompts that the server has. */
  whenAnswered(): Promise<void> {
    this.answered = new Deferred();
    this.noteAnswer();

    return this.answered.promise;
  }

  private noteAnswer(): void {
    if (this.answered && this.all.every(({ inputId, isSent }) => inputId && isSent)) {
      this.answered.resolve();
    }
  }
}
