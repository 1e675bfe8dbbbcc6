import type * as acp from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { Recent } from '../../../domain/base/recent.js';

export type Cancellable = acp.CancelToolCallRequest | acp.CancelTerminalRequest;

function keyOf(item: Cancellable): string {
  return `${item.sessionId} ${'terminalId' in item ? `terminal ${item.terminalId}` : `call ${item.toolCallId}`}`;
}

/** The calls and terminals that an editor has been told it can cancel. Both changes return what to tell it. */
export class Cancellables {
  private readonly offered = new Recent<true>();

  has(item: Cancellable): boolean {
    return this.offered.has(keyOf(item));
  }

  offer(item: Cancellable): acp.ToolCallCapabilities {
    this.offered.set(keyOf(item), true);

    return { cancel: {} };
  }

  withdraw(item: Cancellable): null {
    this.offered.delete(keyOf(item));

    return null;
  }
}
