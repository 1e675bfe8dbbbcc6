import { expect, test } from '@jest/globals';
import { Peer } from '../../../src/adapters/host/peer.js';
import { memoryAdapters } from '../../../src/composition/memory-adapters.js';

test('a frame that calls a member of every object closes the link', () => {
  const frame = JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'constructor', frame: 1 });
  const peer = new Peer(
    { listen: (listener) => listener.onFrame(frame), send() {}, close() {} },
    memoryAdapters(),
  );

  peer.start();

  expect(peer.isOpen).toBe(false);
});
