import type {
  AnyMessage,
  ClientCapabilities,
  InitializeRequest,
  Stream,
} from '@agentclientprotocol/sdk/unstable';
import * as z from 'zod';
import type { ClientOptions, ProtocolVersion } from '../options.js';

const Versioned = z.object({ protocolVersion: z.number(), info: z.unknown().optional() });

/** The versions that may be spoken, in the order in which they are asked for. */
export function versionsFor({ protocol, agent, json }: ClientOptions): ProtocolVersion[] {
  if (protocol !== undefined) return [protocol];
  if (agent === undefined) return [1];

  // Scripts that read the updates expect those of v1.
  return json ? [1, 2] : [2, 1];
}

/** A request for v2 has v1's fields too, so that an agent of v1 can just answer with its version. */
export function greeting(
  protocolVersion: ProtocolVersion,
  clientCapabilities: ClientCapabilities,
  version: string,
): InitializeRequest {
  const { auth, elicitation, _meta } = clientCapabilities;
  const info = { name: 'berth', title: 'Berth', version };
  const capabilities = { auth: auth?.terminal ? { terminal: {} } : {}, elicitation, _meta };

  return {
    protocolVersion,
    clientCapabilities,
    clientInfo: info,
    ...(protocolVersion === 2 && { info, capabilities }),
  };
}

/** The version that a reply is written in. Some agents of v1 echo any number that they are sent. */
export function versionOf(reply: unknown): ProtocolVersion | undefined {
  const { protocolVersion, info } = Versioned.safeParse(reply).data ?? {};
  if (protocolVersion === 2) return info === undefined ? 1 : 2;

  return protocolVersion === 1 ? 1 : undefined;
}

/** Whether the reply to a request for v2 names v1, rather than echoing the number. */
export function stepsDown(reply: unknown): boolean {
  return Versioned.safeParse(reply).data?.protocolVersion === 1;
}

/**
 * An agent's messages, for one of the SDK's clients after the other. Each of those speaks one
 * version, and which is needed shows only in the reply to `initialize`.
 */
export class Handover {
  private readonly reader: ReadableStreamDefaultReader<AnyMessage>;
  private readonly writer: WritableStreamDefaultWriter<AnyMessage>;

  constructor({ readable, writable }: Stream) {
    this.reader = readable.getReader();
    this.writer = writable.getWriter();
  }

  /** It reads no further than a reply that chooses v2. */
  first(): Stream {
    let hasChosenV2 = false;

    return {
      readable: this.lend(async (controller) => {
        const message = hasChosenV2 ? undefined : await this.forward(controller);

        if (message && 'result' in message) hasChosenV2 = versionOf(message.result) === 2;
      }),
      writable: new WritableStream({ write: (message) => this.writer.write(message) }),
    };
  }

  /** The second client's `initialize` gets the reply that the first one got. */
  second(result: unknown): Stream {
    let incoming: ReadableStreamDefaultController<AnyMessage> | undefined;

    return {
      readable: this.lend(
        async (controller) => {
          await this.forward(controller);
        },
        (controller) => (incoming = controller),
      ),
      writable: new WritableStream({
        write: (message) =>
          'id' in message && 'method' in message && message.method === 'initialize'
            ? incoming?.enqueue({ jsonrpc: '2.0', id: message.id, result })
            : this.writer.write(message),
      }),
    };
  }

  /** Closing a client's stream leaves the agent's open. This closes that. */
  close(): void {
    this.reader.cancel().catch(() => undefined);
  }

  private lend(
    pull: (controller: ReadableStreamDefaultController<AnyMessage>) => Promise<void>,
    start?: (controller: ReadableStreamDefaultController<AnyMessage>) => void,
  ): ReadableStream<AnyMessage> {
    return new ReadableStream({ start, pull }, { highWaterMark: 0 });
  }

  private async forward(
    controller: ReadableStreamDefaultController<AnyMessage>,
  ): Promise<AnyMessage | undefined> {
    const { done, value } = await this.reader.read();

    if (done) controller.close();
    else controller.enqueue(value);

    return value;
  }
}
