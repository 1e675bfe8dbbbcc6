import assert from 'node:assert/strict';
import fc from 'fast-check';
import { AcpFileSystem } from '../../../src/adapters/acp/acp-file-system.js';
import { callEditor } from '../../../src/adapters/acp/acp-terminal-command.js';
import { AcpDialog } from '../../../src/adapters/acp/dialog.js';
import { toSubject } from '../../../src/adapters/acp/v1/tool-call.js';
import { checkValues } from '../../../src/domain/view/questions.js';
import { HELLO, SETUP, Wire } from '../../adapters/acp/wire.js';
import type { Json } from '../../support/editor.js';
import {
  changed,
  changes,
  chunkSizes,
  chunksOf,
  flipped,
  flips,
  garbled,
  garblings,
} from '../mutations.js';
import { assertNoSlip, target, unlessRefused } from '../target.js';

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
  assertNoSlip(wire.received);

  await wire.server.close();
});

/** One object that is a good reply to every request, and a good error too. */
const REPLY = {
  ...{ outcome: { outcome: 'selected', optionId: 'yes' }, action: 'accept', content: { a: 'b' } },
  ...{ terminalId: 't', output: 'a\n', truncated: false, exitStatus: { exitCode: 0 }, signal: 'A' },
  ...{ code: -32603, message: 'No.', data: { details: 'Never.' } },
};

const answers = fc.tuple(garblings, fc.boolean());

const replies = target("an editor's replies", 1, answers, async ([garbling, isError]) => {
  const { signal } = new AbortController();
  const reply = JSON.parse(garbled(REPLY, garbling));
  const { code, message, data } = reply;
  const error = Object.assign(new Error(typeof message === 'string' ? message : ''), {
    code,
    data,
  });
  const client: Json = {
    request: () => (isError ? Promise.reject(error) : Promise.resolve(reply)),
  };

  const dialog = new AcpDialog(
    client,
    { clientCapabilities: { elicitation: { form: {} } } },
    toSubject,
  );
  const place = { sessionId, callId: 'c' };
  const header = { name: 'tool', kind: 'other', title: 'Title', locations: [] };
  const fields = [{ key: 'a', title: 'A', type: 'string', required: true }] as const;
  const range = { line: 2, lines: 3, bytes: 40 };

  await unlessRefused(() =>
    dialog.choose({ place, header, content: [], options: [] } as Json, signal),
  );
  await unlessRefused(() => new AcpFileSystem(client, sessionId).readPage('/a', range, signal));

  for (const method of ['create', 'output', 'wait_for_exit'] as const) {
    await unlessRefused(() => callEditor(client, method, {}));
  }

  await unlessRefused(async () => {
    const form = await dialog.fill({ place, message: 'Which?', fields }, signal);

    if (form.type === 'answered') checkValues(fields, form.values);
  });
});

export const ACP_TARGETS = [lines, replies];
