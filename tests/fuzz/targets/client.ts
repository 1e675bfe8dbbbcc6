import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { client as v2Client } from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { client, ndJsonStream } from '@agentclientprotocol/sdk/unstable';
import { InvalidArgumentError } from 'commander';
import fc from 'fast-check';
import { decode } from '../../../src/adapters/local/files/encoding.js';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { parseBudget } from '../../../src/cli/flags.js';
import { jsonText } from '../../../src/cli/output.js';
import { UpdateReader } from '../../../src/client/agent/v2/update-reader.js';
import { promptWithAttachments } from '../../../src/client/chat/attachments.js';
import { chooseRewind } from '../../../src/client/chat/rewind-menu.js';
import { PromptEditor } from '../../../src/client/chat/terminal/prompt-editor.js';
import { readOutputSchema } from '../../../src/client/output-schema.js';
import { KeyReader } from '../../../src/client/terminal/keys.js';
import { Screen } from '../../../src/client/terminal/screen.js';
import { AgentSession } from '../../../src/client/session/agent-session.js';
import { inColour, noColour } from '../../../src/client/view/layout.js';
import { renderMarkdown } from '../../../src/client/view/markdown.js';
import { sanitize, Sanitizer } from '../../../src/client/view/sanitizer.js';
import { Transcript } from '../../../src/client/view/transcript.js';
import { PlainText } from '../../../src/domain/tools/terminal/plain-text.js';
import type { Json } from '../../support/editor.js';
import { garbled, garblings } from '../mutations.js';
import { assertNoSlip, inScratchFolder, target, textTargets } from '../target.js';

const ESCAPES = ['\x1b[1;31mred\x1b[0m\r\n', '\x1b]8;;https://a\x07link\x1b\\ \x9b2J\x08😀'];

const sanitiser = textTargets({
  name: 'sanitiser',
  samples: [...ESCAPES, 'a\u200d\u{e0067}\\'],

  read(text) {
    const stream = new Sanitizer();
    const pieces = text.split('').map((unit) => stream.push(unit));

    assert.doesNotMatch(sanitize(text), /[^\P{Cc}\t\n]|\u202e/u);
    assert.equal(pieces.join(''), sanitize(text), 'It does not matter where a stream is cut.');
    assert.equal(JSON.parse(jsonText(text)), text);
  },
});

const commandOutput = textTargets({
  name: 'command output',
  samples: ESCAPES,
  read(text) {
    const check = (plain: string) => assert.ok(!plain.includes('\x1b'));
    const screen = new PlainText(check);

    screen.push(text);
    check(screen.text);
  },
});

const markdown = textTargets({
  name: 'Markdown',
  longest: 128 * 1024,
  samples: [
    '# A **b _c_** `d` ~~e~~ [f](g) \\*\n\n> 日本語 😀\n---\n',
    '1. a\n   - b\n```ts\n\tc\n```\n',
    '| a | b |\n|:--|--:|\n| c \\| d | **e** |\n',
  ],

  read(text) {
    for (const width of [1, 80, Infinity])
      renderMarkdown(sanitize(text), { width, paint: inColour });
  },
});

const text = { type: 'text', text: '**A** b\n' };
const terminal = { terminal_id: 't', data: 'out\r\n', exit_code: 1 };

const UPDATES = Object.entries({
  user_message_chunk: { content: { type: 'resource_link', uri: 'file:///w/a', name: 'a' } },
  agent_message_chunk: { content: text, messageId: 'm' },
  agent_thought_chunk: { content: text },
  tool_call: {
    ...{ toolCallId: 'c', title: 'Edit', kind: 'edit', status: 'in_progress', rawInput: { a: 1 } },
    locations: [{ path: '/w/a', line: 1 }],
    content: [{ type: 'diff', path: '/w/a', oldText: 'a\n', newText: 'b\n' }],
    _meta: { terminal_info: terminal, sandbox_authorization: { write_paths: [{ path: '/a' }] } },
  },
  tool_call_update: {
    ...{ toolCallId: 'c', title: 'Run', status: 'failed', rawOutput: { a: 1 } },
    content: [
      { type: 'content', content: text },
      { type: 'terminal', terminalId: 't' },
    ],
    _meta: { terminal_output: terminal, terminal_exit: terminal, sandbox_not_applied: { a: 'b' } },
  },
  plan: { entries: [{ content: 'Do', status: 'pending', priority: 'high' }] },
  notice: { severity: 'warning', title: 'Mind', description: 'This.' },
  usage_update: { used: 1, size: 2, cost: { amount: 0.1, currency: 'USD' } },
  current_mode_update: { currentModeId: 'plan' },
  session_info_update: {
    title: 'Mine',
    _meta: { 'berth/pendingResume': { phase: 'failed', attempt: 1, maxAttempts: 4 } },
  },
}).map(([sessionUpdate, fields]) => ({ sessionUpdate, ...fields }));

const diff = {
  type: 'diff',
  changes: [{ operation: 'modify', path: '/w/a' }],
  patch: { format: 'git_patch', text: '--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n' },
};

const V2_UPDATES = Object.entries({
  agent_message_chunk: { content: text, messageId: 'm' },
  agent_message: { content: [text], messageId: 'm' },
  tool_call_update: { toolCallId: 'c', title: 'Edit', status: 'completed', content: [diff] },
  tool_call_content_chunk: { toolCallId: 'c', content: { type: 'terminal', terminalId: 't' } },
  terminal_output_chunk: { terminalId: 't', data: 'b3V0DQo=' },
  terminal_update: { terminalId: 't', output: { data: 'bmV3' }, exitStatus: { exitCode: 1 } },
  state_update: { state: 'idle', stopReason: 'end_turn' },
  usage_update: { used: 1, size: 2 },
}).map(([sessionUpdate, fields]) => ({ sessionUpdate, ...fields }));

/** What the updates mean that the protocol's library lets through. */
async function admitted(protocolVersion: number, updates: string[]) {
  const passed: Json[] = [];
  const lines = updates.map(
    (update) =>
      `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":${update}}}\n`,
  );
  const greeting = { protocolVersion, info: { name: 'fuzz', version: '1' } };
  const input = new TransformStream();
  const writer = input.writable.getWriter();
  const send = (sent: string) => void writer.write(Buffer.from(sent)).catch(() => {});
  const output = new WritableStream({
    write(bytes) {
      const { id, method } = JSON.parse(Buffer.from(bytes).toString());

      if (method === 'initialize') {
        send(`${JSON.stringify({ jsonrpc: '2.0', id, result: greeting })}\n`);
      }
    },
  });
  const { error } = console;

  const app: Json = (protocolVersion === 2 ? v2Client : client)({ name: 'fuzz' });
  const connection = app
    .onNotification('session/update', ({ params }: Json) => void passed.push(params.update))
    .connect(ndJsonStream(output, input.readable));

  await connection.agent.request('initialize', greeting);

  // It reports each refusal on the console.
  console.error = () => {};
  send(lines.join(''));
  for (let task = 0; task <= lines.length; task += 1) await new Promise(setImmediate);
  connection.close();
  console.error = error;

  const reader = new UpdateReader();

  return protocolVersion === 2 ? passed.flatMap((update) => reader.read(update)) : passed;
}

/** What the screen itself never writes. */
const UNSAFE = ['\x9b', '\u202e', '\x1b]'];

const garbledUpdates = fc.constantFrom(1, 2).chain((version) => {
  const samples = fc.constantFrom<Json>(...(version === 2 ? V2_UPDATES : UPDATES));

  return fc.tuple(fc.constant(version), fc.array(fc.tuple(samples, garblings), { maxLength: 4 }));
});

const updates = target("an agent's updates", 1, garbledUpdates, async ([version, wanted]) => {
  const clock = new FakeClock();
  const write = (drawn: string) => assert.ok(!UNSAFE.some((code) => drawn.includes(code)));
  const frame = { rows: [''], cursor: { row: 0, column: 0 } };
  const screen = new Screen({ columns: 40, rows: 24, write }, noColour, clock, () => frame);
  const transcript = new Transcript(screen, '/w');
  const session = new AgentSession({} as Json, clock, 's');

  const sent = wanted.map((each) => garbled(...each));

  for (const update of await admitted(version, sent)) {
    session.apply(update);
    transcript.show(update);
    transcript.pending('*');
  }

  transcript.endTurn();
  screen.draw();
});

const keys = textTargets({
  name: 'keys',
  share: 0.5,
  longest: 16 * 1024,
  samples: [
    'one two\x17\x01😀\x1b[D\x7f\x1b[3~\x1bb\x0b\\\r\x1b[A\x1b[B\r',
    '/mo\t\x1b[200~a\r\n\tb\x1b[201~\x15@a\t\x03',
    '\x1b[13;2u\x1b[27;2;65~\x1b[1089::99;5u\x12a\x12\r',
  ],

  read(typed) {
    const ignore = async () => {};
    const known: Json = { commands: () => [{ name: 'mode', description: '' }], activity() {} };
    const controls = new Proxy(known, { get: (_, name) => known[name] ?? ignore });
    const history: Json = { add() {}, rewind() {}, step: () => 'earlier', texts: () => ['a'] };
    const files = { refresh() {}, async *find() {} };
    const editor = new PromptEditor(controls, history, files, ignore);

    new KeyReader(new FakeClock(), (key) => editor.press(key)).push(`${typed} `);
    editor.layOut({ width: 20, paint: noColour }, 8);
  },
});

const mentions = textTargets({
  name: 'mentions',
  share: 0.2,
  samples: [
    'See @a.png, @"b c.md" and me@d.test (@.)',
    "@a.ts:1-2 '/a b.png' file:///c%20d.jpg C:\\e.gif",
  ],
  read: (typed) => inScratchFolder((folder) => promptWithAttachments(typed, folder)),
});

const budgets = textTargets({
  name: 'budgets',
  longest: 128 * 1024,
  samples: ['200k', '1,500,000 tokens', '1.5 M', '$0.50', '2 usd'],

  read(typed) {
    try {
      const [amount = 0] = Object.values(parseBudget(typed));

      assert.ok(amount > 0 && amount <= Number.MAX_SAFE_INTEGER);
    } catch (error) {
      if (!(error instanceof InvalidArgumentError)) throw error;
    }
  },
});

const schemaFiles = textTargets({
  name: 'schema files',
  share: 0.2,
  samples: [
    '\ufeff{"type":"object", // c\r\n"properties":{"a":{"enum":[1,null,"b"]},},"required":["a"]}',
    '{"$defs":{"a":{"pattern":"^a+$","format":"date"}},"anyOf":[{"$ref":"#/$defs/a"},true]}',
  ],

  read: (written) =>
    inScratchFolder(async (folder) => {
      const path = join(folder, 'schema.json');

      writeFileSync(path, written);

      const output = await readOutputSchema(path, decode).catch((error: Error) => {
        assertNoSlip(error.message);

        throw error;
      });

      output.valueIn({ 'berth/output': '{"a":1}' });
    }),
});

const rewindList = textTargets({
  name: 'list of prompts',
  longest: 64 * 1024,
  samples: ['1. `Drop it` changed `a.js` and 2 more\n2. `` a `b` ``\n'],

  async read(listing) {
    const context: Json = {
      conversation: { session: {} },
      transcript: { divert: async () => listing, document() {}, block() {} },
      console: { asker: { pickOne: async () => 0 } },
    };

    assert.match((await chooseRewind(context)) ?? '/rewind 1', /^\/rewind \d+$/);
  },
});

export const CLIENT_TARGETS = [
  ...[...sanitiser, ...commandOutput, ...markdown],
  ...[updates, ...keys, ...mentions],
  ...[...budgets, ...schemaFiles, ...rewindList],
];
