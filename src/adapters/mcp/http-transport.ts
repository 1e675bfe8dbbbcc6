import {
  INTERNAL_ERROR,
  isJSONRPCRequest,
  type JSONRPCMessage,
  type RequestId,
  StreamableHTTPClientTransport,
} from '@modelcontextprotocol/client';

type SendOptions = Parameters<StreamableHTTPClientTransport['send']>[1];

const BROKEN_OFF =
  'Its answer broke off. The request was not repeated, and may have had its effect';

/** Streamable HTTP that fails a request whose stream ends unanswered. The client would wait on. */
export class HttpTransport extends StreamableHTTPClientTransport {
  private readonly unanswered = new Set<RequestId | undefined>();

  // The client keeps this handler when it adds its own.
  override onmessage = (message: JSONRPCMessage): void => {
    if (!('method' in message)) this.unanswered.delete(message.id);
  };

  override async send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);

    const { id } = message;
    this.unanswered.add(id);

    try {
      await super.send(message, { ...options, onRequestStreamEnd: () => this.endStreamOf(id) });
    } catch (error) {
      this.unanswered.delete(id);
      throw error;
    }
  }

  private endStreamOf(id: RequestId): void {
    if (!this.unanswered.has(id)) return;

    this.onerror?.(new Error(BROKEN_OFF));
    this.onmessage({ jsonrpc: '2.0', id, error: { code: INTERNAL_ERROR, message: BROKEN_OFF } });
  }
}
