import type { SessionNotification } from '@agentclientprotocol/sdk/unstable';
import type { Update, UpdateSink } from '../../ports/update-sink.js';
import { toSessionUpdate } from './acp-session-update.js';

export interface UpdateChannel {
  notify(method: 'session/update', notifications: readonly SessionNotification[]): Promise<void>;
}

/** Sends one session's updates as `session/update`. A subagent's id is its session id. */
export class AcpUpdateSink implements UpdateSink {
  constructor(
    private readonly channel: UpdateChannel,
    private readonly sessionId: string,
  ) {}

  send(updates: readonly Update[]): Promise<void> {
    const notifications = updates.map((update) => ({
      sessionId: update.agentId ?? this.sessionId,
      update: toSessionUpdate(update, this.sessionId),
    }));

    return this.channel.notify('session/update', notifications);
  }
}
