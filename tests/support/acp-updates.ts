import { agent, client, type SessionNotification } from '@agentclientprotocol/sdk/unstable';
import { AcpUpdateSink } from '../../src/adapters/acp/v1/update-sink.js';

/** A sink whose editor is the SDK's own client, which drops whatever breaks the schema. */
export function connectedSink({ hasPlanIds = false } = {}) {
  const notifications: SessionNotification[] = [];

  const editor = client({ name: 'editor' })
    .onNotification('session/update', ({ params }) => void notifications.push(params))
    .onRequest(
      '_ping',
      (params: unknown) => params,
      () => ({}),
    );
  const connection = agent({ name: 'agent' }).connect(editor);

  const channel = {
    async notify(method: 'session/update', list: readonly SessionNotification[]) {
      for (const params of list) await connection.client.notify(method, params);
    },
  };

  return {
    sink: new AcpUpdateSink(channel, {
      sessionId: 'session_1',
      settings: [{ id: 'mode', name: 'Mode', value: 'default', choices: [] }],
      hasPlanIds,
    }),
    disconnect: () => connection.close(),

    async notifications() {
      await connection.client.request('_ping', {});

      return notifications;
    },
  };
}
