import type { AnyMessage, AnyRequest, AnyResponse } from '@agentclientprotocol/sdk/unstable';
import { objectOf, stringOf } from '../../../domain/base/text/json.js';
import { CANCEL_REQUEST, notification, request } from './messages.js';

interface Asked {
  readonly request: AnyRequest;
  /** Its link is lost, so nobody waits for the answer. */
  isStale: boolean;
}

/**
 * What servers ask of the editor. Each link counts its requests from the start, so the editor gets
 * ids of the bridge's own: a late answer to one question must never be taken for that to another.
 */
export class ServerRequests {
  private readonly open = new Map<number, Asked>();
  /** The session of each terminal that the server has yet to release. */
  private readonly terminals = new Map<string, string>();
  private count = 0;

  constructor(private readonly toEditor: (message: AnyMessage) => void) {}

  ask(asked: AnyRequest): void {
    const id = this.count++;

    if (asked.method === 'terminal/release') {
      this.terminals.delete(stringOf(objectOf(asked.params).terminalId));
    }

    this.open.set(id, { request: asked, isStale: false });
    this.toEditor({ ...asked, id });
  }

  withdraw(serverId: unknown): void {
    for (const [requestId, { request, isStale }] of this.open) {
      if (!isStale && request.id === serverId)
        this.toEditor(notification(CANCEL_REQUEST, { requestId }));
    }
  }

  /** Returns it as the server is to get it, if that still waits. */
  answer(response: AnyResponse): AnyMessage | undefined {
    const id = Number(response.id ?? NaN);
    const asked = this.open.get(id);
    if (!asked) return undefined;

    const { method, params } = asked.request;
    const terminalId = stringOf(objectOf(objectOf(response).result).terminalId);
    const sessionId = stringOf(objectOf(params).sessionId);

    this.open.delete(id);

    if (method === 'terminal/create' && terminalId) {
      if (asked.isStale) this.release(sessionId, terminalId);
      else this.terminals.set(terminalId, sessionId);
    }

    return asked.isStale ? undefined : { ...response, id: asked.request.id };
  }

  /** Takes back the dialogs, which the next link asks again, and ends the commands that nobody reads now. */
  abandon(): void {
    for (const [requestId, asked] of this.open) {
      if (!asked.isStale) this.toEditor(notification(CANCEL_REQUEST, { requestId }));

      asked.isStale = true;
      if (asked.request.method !== 'terminal/create') this.open.delete(requestId);
    }

    for (const [terminalId, sessionId] of this.terminals) this.release(sessionId, terminalId);
    this.terminals.clear();
  }

  private release(sessionId: string, terminalId: string): void {
    this.toEditor(request(this.count++, 'terminal/release', { sessionId, terminalId }));
  }
}
