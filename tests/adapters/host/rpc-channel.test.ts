import { expect, test } from '@jest/globals';
import { RpcChannel } from '../../../src/adapters/host/rpc-channel.js';
import { memoryAdapters } from '../../support/memory-adapters.js';

test('a frame that calls a member of every object closes the link', () => {
  const frame = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'constructor', frame: 1 });
  const channel = new RpcChannel(
    { listen: (listener) => listener.onFrame(frame), send() {}, close() {} },
    memoryAdapters(),
  );

  channel.start();

  expect(channel.isOpen).toBe(false);
});
