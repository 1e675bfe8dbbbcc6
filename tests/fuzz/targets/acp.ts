import assert from 'node:assert/strict';
import fc from 'fast-check';
import { HELLO, SETUP, Wire } from '../../adapters/acp/wire.js';
import { changed, changes, chunkSizes, chunksOf, flipped, flips } from '../mutations.js';
import { target } from '../target.js';

const { sessionId } = HELLO;

const SERVERS = [
  { name: 'notes', command: 'notes', args: ['-q'], env: [{ name: 'A', value: 'b' }] },
  { type: 'http', name: 'web', url: 'http://127.0.0.1:9/mcp', headers: [] },
];

const BLOCKS = [
  { type: 'text', text: 'Look.' },
  { type: 'image', mimeType: 'image/png', data: 'UE5H' },
  { type: 'resource', resource: { uri: 'file:///project/a.ts#L1:2', text: 'a' } },
];

const MESSAGES = Object.entries({
  initialize: { protocolVersion: 1, clientCapabilities: { fs: { readTextFile: true }, _meta: {} } },
  authenticate: { methodId: 'offline' },
  'session/new': {
    ...SETUP,
    mcpServers: SERVERS,
    _meta: { systemPrompt: { append: 'Be brief.' } },
  },
  'session/load': { ...SETUP, sessionId, additionalDirectories: ['/extra'] },
  'session/prompt': { sessionId, prompt: BLOCKS },
  'session/set_mode': { sessionId, modeId: 'plan' },
  'session/set_title': { sessionId, title: 'Mine' },
  'session/list': { cwd: '/project', cursor: 'after:1:a' },
  'session/close': { sessionId },
  '$/cancel_request': { requestId: 1 },
}).map(([method, params], id) => ({ jsonrpc: '2.0', id, method, params }));

const traffic = fc.record({
  messages: fc.shuffledSubarray(MESSAGES, { minLength: 1, maxLength: 3 }),
  isBatch: fc.constantFrom(false, false, false, true),
  changes,
  flip: flips,
  size: chunkSizes,
});

const lines = target('ACP lines', 0.3, traffic, async (input) => {
  const wire = await Wire.initialized();
  await wire.request('session/new', SETUP);

  const messages = changed(input.messages, input.changes);
  const text = (input.isBatch ? [messages] : messages).map(JSON.stringify).join('\n');

  for (const chunk of chunksOf(flipped(text, input.flip), input.size)) wire.input.write(chunk);
  wire.input.write('\n');

  assert.ok((await wire.request('session/list')).result, 'The connection goes on.');
  assert.deepEqual(
    wire.received.filter(({ error }) => /TypeError|RangeError|Cannot read/.test(error?.message)),
    [],
  );

  await wire.server.close();
});

export const ACP_TARGETS = [lines];
