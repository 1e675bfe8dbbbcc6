import assert from 'node:assert/strict';
import { applyPatch } from 'diff';
import fc from 'fast-check';
import { AcpFileSystem } from '../../../src/adapters/acp/acp-file-system.js';
import { callEditor } from '../../../src/adapters/acp/acp-terminal-command.js';
import { AcpDialog } from '../../../src/adapters/acp/dialog.js';
import { toSubject } from '../../../src/adapters/acp/v1/tool-call.js';
import { gitPatch } from '../../../src/adapters/acp/v2/git-patch.js';
// Loaded ahead, since turns of the event loop stand in for time on a `Wire`.
import '../../../src/adapters/acp/v2/serve.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { resultContent } from '../../../src/domain/view/projection/card-content.js';
import { checkValues } from '../../../src/domain/view/questions.js';
import { showChange } from '../../../src/domain/workspace/show-change.js';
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
import { assertNoSlip, target, textTargets, unlessRefused } from '../target.js';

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

const requestsOf = (methods: object) =>
  Object.entries(methods).map(([method, params], id) => ({ jsonrpc: '2.0', id, method, params }));

const MESSAGES = requestsOf({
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
});

const TERMS = { 'berth/budget': { tokens: 9, usd: 0.5 }, 'berth/outputSchema': { type: 'object' } };
const BLOB = { type: 'resource', resource: { uri: 'a:b', mimeType: 'text/plain', blob: 'YQ==' } };
const OPTION = { configId: 'mode', type: 'id', value: 'plan' };

/** Berth's extensions, which are read by schemas of its own. */
const EXTENDED = {
  '_session/steering': {
    sessionId,
    prompt: [...BLOCKS, BLOB],
    _meta: { steering: { idleBehavior: 'promptRequired' } },
  },
  'session/prompt': {
    sessionId,
    prompt: [BLOB],
    idempotencyKey: 'key',
    _meta: { ...TERMS, 'berth/input': 'input_a' },
  },
  'session/resume': {
    ...SETUP,
    sessionId,
    replayFrom: { type: 'start' },
    _meta: {
      'berth/place': { seq: 0, inputIds: ['input_b'], wantsStop: true },
      'berth/permissions': { allow: ['run_command(npm test)'], resumeMode: 'careful' },
    },
  },
  '_berth/follow': { sessionId, inputId: 'input_b' },
};

const V2_MESSAGES = requestsOf({
  ...EXTENDED,
  initialize: { protocolVersion: 2, info: { name: 'a', version: '1' }, capabilities: { auth: {} } },
  'auth/login': { methodId: 'offline' },
  'session/new': {
    cwd: '/project',
    mcpServers: [{ type: 'stdio', name: 'notes', command: '/notes', args: ['-q'] }],
    configOptions: [OPTION],
    systemPrompt: { mode: 'append', content: [BLOCKS[0]] },
  },
  'session/fork': { cwd: '/project', sessionId, cursorId: 'a' },
  'session/set_config_option': { sessionId, ...OPTION },
  'session/list': { archived: 'exclude' },
  'tool_call/cancel': { sessionId, toolCallId: 'c' },
  'terminal/cancel': { sessionId, terminalId: 'c' },
  'session/delete': { sessionId },
});

function linesOf(name: string, share: number, protocolVersion: number, samples: Json[]) {
  const traffic = fc.record({
    messages: fc.shuffledSubarray(samples, { minLength: 1, maxLength: 3 }),
    isBatch: fc.constantFrom(false, false, false, true),
    changes,
    flip: flips,
    size: chunkSizes,
  });

  return target(name, share, traffic, async (input) => {
    const wire = new Wire();
    await wire.request('initialize', { protocolVersion, info: { name: 'editor', version: '1' } });
    await wire.request('session/new', SETUP);

    const messages = changed(input.messages, input.changes);
    const text = (input.isBatch ? [messages] : messages).map(JSON.stringify).join('\n');

    for (const chunk of chunksOf(flipped(text, input.flip), input.size)) wire.input.write(chunk);
    wire.input.write('\n');

    assert.ok((await wire.request('session/list')).result, 'The connection goes on.');
    assertNoSlip(wire.received);

    await wire.server.close();
  });
}

const lines = [
  linesOf('ACP lines', 0.3, 1, MESSAGES),
  linesOf('ACP extensions', 0.1, 1, requestsOf(EXTENDED)),
  linesOf('ACP v2 lines', 0.1, 2, V2_MESSAGES),
];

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

const fileTexts = fc
  .array(fc.constantFrom('a', 'b', '\n', '\n', 'c\n', '\r\n', '\\ ', '@@ ', '--- ', '+', ' '), {
    maxLength: 40,
  })
  .map((pieces) => pieces.join(''));

const patches = target(
  'Git patches',
  1,
  fc.tuple(fileTexts, fileTexts),
  async ([oldText, newText]) => {
    const shown = await showChange('/a', oldText, newText, 1000, false);
    const patch = await gitPatch(shown.filter((item) => item.type === 'diff'));

    assert.equal(
      patch === '' ? oldText : applyPatch(oldText, patch, { autoConvertLineEndings: false }),
      newText,
    );
  },
);

const cards = textTargets({
  name: "a card's output",
  samples: ['\u001b[1;31merror\u001b[0m: ```\n', '\u001b[?25 l😀'],
  read(text) {
    const content = resultContent([{ type: 'text', text }], DEFAULT_LIMITS);

    assert.ok(JSON.stringify(content).length < DEFAULT_LIMITS.cardCharacters);
  },
});

export const ACP_TARGETS = [...lines, replies, patches, ...cards];
