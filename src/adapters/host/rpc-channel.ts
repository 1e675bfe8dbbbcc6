import {
  createJSONRPCErrorResponse,
  createJSONRPCRequest,
  isJSONRPCRequest,
  isJSONRPCResponse,
  JSONRPCClient,
  type JSONRPCErrorResponse,
  type JSONRPCID,
  type JSONRPCRequest,
  JSONRPCServer,
} from 'json-rpc-2.0';
import * as z from 'zod';
import { onAbort, reasonOf } from '../../domain/base/async.js';
import { FailureInfo } from '../../domain/base/events/values.js';
import { Failure, messageOf } from '../../domain/base/failure.js';
import type { Limits } from '../../domain/base/limits.js';
import { oneLine } from '../../domain/base/text/cut.js';
import type { ClockPort } from '../../ports/clock.js';
import type { LoggerPort } from '../../ports/logger.js';
import { CANCEL, type Method } from './protocol.js';

const FAILED = -32000;
const COMPLAINT_CHARACTERS = 300;

export interface LinkListener {
  onFrame(frame: string): void;

  /** Called once, whichever end closed the link. */
  onClose(): void;
}

/** Carries frames of text both ways, in order. It is all that the protocol asks of a transport. */
export interface Link {
  /** Nothing is delivered before this. */
  listen(listener: LinkListener): void;

  /** Never waits or throws. A link that cannot take the frame closes. */
  send(frame: string): void;

  close(): void;
}

export const LINK_LOST = 'host_link_lost';

export function linkLost(): Failure {
  return new Failure(
    LINK_LOST,
    'The connection to the shared host was lost. Nothing stored is gone; try again. If it keeps happening, run "berth host stop" or leave out --shared.',
    { retryable: true },
  );
}

/** `frame` counts each end's messages from 1, so that a lost one is noticed at the next. */
const Envelope = z.looseObject({ jsonrpc: z.literal('2.0'), frame: z.number() });

export interface ChannelDependencies {
  readonly clock: ClockPort;
  readonly logger: LoggerPort;
  readonly limits: Limits;
}

export interface RequestOptions {
  readonly signal?: AbortSignal;
  /** Without an answer by then, the link is closed. */
  readonly seconds?: number;
}

function parse<T>(schema: z.ZodType<T>, value: unknown, method: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;

  const fault = oneLine(z.prettifyError(parsed.error), COMPLAINT_CHARACTERS);

  throw new Failure(
    'host_protocol',
    `A message about ${method} does not match the shared host's protocol (${fault}). Run "berth host stop" and try again.`,
  );
}

function errorResponse(id: JSONRPCID, error: unknown): JSONRPCErrorResponse {
  const info = Failure.from(error).toInfo();

  return createJSONRPCErrorResponse(id, FAILED, info.message, info);
}

/** One end of a link: typed JSON-RPC both ways. What breaks the protocol closes the link. */
export class RpcChannel {
  isOpen = true;
  private readonly client = new JSONRPCClient((message: object) => this.send(message));
  private readonly server = new JSONRPCServer<AbortSignal>({ errorListener: () => undefined });
  private readonly serving = new Map<JSONRPCID, AbortController>();
  private readonly closeListeners = new Set<() => void>();
  private readonly counts = { requests: 0, sent: 0, received: 0 };

  constructor(
    private readonly link: Link,
    private readonly dependencies: ChannelDependencies,
  ) {
    this.server.mapErrorToJSONRPCErrorResponse = errorResponse;
    this.serve(CANCEL, ({ id }) => this.serving.get(id)?.abort());
  }

  /** Begins to take messages, once the methods are in place. */
  start(): void {
    this.link.listen({ onFrame: (frame) => this.receive(frame), onClose: () => this.close() });
  }

  /** Listeners hear before any open request fails. Returns how to stop listening. */
  onClose(listener: () => void): () => void {
    if (this.isOpen) this.closeListeners.add(listener);
    else listener();

    return () => void this.closeListeners.delete(listener);
  }

  /** Handlers are called in the order that their messages came. */
  serve<Params, Result>(
    method: Method<Params, Result>,
    handler: (params: Params, signal: AbortSignal) => NoInfer<Result> | Promise<NoInfer<Result>>,
  ): void {
    this.server.addMethod(method.name, (params: unknown, signal) =>
      handler(parse(method.params, params, method.name), signal),
    );
  }

  /** The request is on its way when this returns. An abort withdraws it. */
  async request<Params, Result>(
    method: Method<Params, Result>,
    params: NoInfer<Params>,
    { signal, seconds }: RequestOptions = {},
  ): Promise<Result> {
    if (signal?.aborted) throw reasonOf(signal);

    const id = ++this.counts.requests;
    const answer = this.client.requestAdvanced(createJSONRPCRequest(id, method.name, params));

    const unschedule =
      seconds === undefined
        ? undefined
        : this.dependencies.clock.schedule(seconds * 1000, () =>
            this.giveUp(`${method.name} was not answered in ${seconds} s`),
          );

    const unlisten =
      signal &&
      onAbort(signal, () => {
        this.client.receive(errorResponse(id, reasonOf(signal)));
        this.notify(CANCEL, { id });
      });

    const response = await answer;
    unschedule?.();
    unlisten?.();

    if (!response.error) return parse(method.result, response.result, method.name);

    const info = FailureInfo.safeParse(response.error.data);
    if (info.success) throw Failure.fromInfo(info.data);

    throw this.isOpen ? new Failure('host_protocol', response.error.message) : linkLost();
  }

  notify<Params>(method: Method<Params, unknown>, params: NoInfer<Params>): void {
    this.client.notify(method.name, params);
  }

  close(): void {
    if (!this.isOpen) return;

    this.isOpen = false;
    this.link.close();

    for (const listener of this.closeListeners) listener();
    this.closeListeners.clear();

    for (const controller of this.serving.values()) controller.abort(linkLost());
    this.client.rejectAllPendingRequests('The link is closed.');
  }

  private send(message: object): void {
    if (!this.isOpen) throw linkLost();

    const limit = this.dependencies.limits.hostFrameBytes;
    const frame = JSON.stringify({ ...message, frame: this.counts.sent + 1 });

    if (Buffer.byteLength(frame) > limit) {
      throw new Failure(
        'host_protocol',
        `A message is larger than the ${limit} bytes that the shared host carries at once. Send less, or work without --shared.`,
      );
    }

    this.counts.sent += 1;
    this.link.send(frame);
  }

  private receive(text: string): void {
    if (!this.isOpen) return;

    try {
      const { frame, ...message } = parse(Envelope, JSON.parse(text), 'a frame');

      if (frame !== ++this.counts.received) this.giveUp('a frame is missing');
      else this.dispatch(message);
    } catch (error) {
      // A syntax error would quote the frame, which may hold a key.
      this.giveUp(error instanceof Failure ? messageOf(error) : 'a frame is no JSON');
    }
  }

  private dispatch(message: unknown): void {
    const { hostOpenRequests } = this.dependencies.limits;

    if (isJSONRPCResponse(message)) {
      this.client.receive(message);
    } else if (!isJSONRPCRequest(message)) {
      this.giveUp('a frame is no JSON-RPC');
    } else if (message.method in Object.prototype) {
      // The library looks methods up in a plain object, and would call what that inherits.
      this.giveUp('a frame names no method');
    } else if (message.id !== undefined && this.serving.size >= hostOpenRequests) {
      this.giveUp('too many requests are open');
    } else {
      this.answer(message).catch(() => this.close());
    }
  }

  private async answer(request: JSONRPCRequest): Promise<void> {
    const { id } = request;
    const controller = new AbortController();

    if (id !== undefined) this.serving.set(id, controller);

    const response = await this.server.receive(request, controller.signal);
    if (id === undefined) return;

    this.serving.delete(id);

    try {
      if (response) this.send(response);
    } catch (error) {
      this.send(errorResponse(id, error));
    }
  }

  private giveUp(reason: string): void {
    this.dependencies.logger.log('warn', 'Closed a link of the shared host', { reason });
    this.close();
  }
}
