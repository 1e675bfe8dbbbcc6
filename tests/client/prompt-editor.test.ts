import {
  appendFileSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { emitKeypressEvents } from 'node:readline';
import { PassThrough } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { HistoryFile } from '../../src/adapters/local/store/history-file.js';
import type { ChatControls } from '../../src/client/chat/chat-console.js';
import { promptWithMentions } from '../../src/client/chat/prompt-sender.js';
import type { History } from '../../src/client/chat/terminal/history.js';
import { PromptEditor } from '../../src/client/chat/terminal/prompt-editor.js';
import { noColour } from '../../src/client/view/layout.js';
import { historyIn } from './support/history.js';

const [UP, DOWN, LEFT] = ['\u001b[A', '\u001b[B', '\u001b[D'];

const NO_HISTORY = { add: async () => {}, step: () => '', rewind: () => {} };

let folder = '';

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'berth-'));
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'src', 'my notes.md'), '');
});

afterEach(() => rmSync(folder, { recursive: true }));

function type(keys: string, history: Pick<History, 'add' | 'step' | 'rewind'> = NO_HISTORY) {
  const sent: string[] = [];
  const controls = {
    submit: async (text: string) => void sent.push(text),
    commands: () => ['mode', 'model'].map((name) => ({ name, description: '' })),
    activity: () => undefined,
  } as Partial<ChatControls> as ChatControls;
  const editor = new PromptEditor(controls, history, folder, () => {});
  const input = new PassThrough();

  emitKeypressEvents(input);
  input.on('keypress', (_text, key) => editor.press(key));
  input.emit('data', Buffer.from(keys));

  return { sent, editor };
}

test.each([
  ['edits by character, whole emoji included', `ab👨‍👩‍👧\u007f${LEFT}X\r`, 'aXb'],
  ['edits by word and line', 'one two \u0017three\u0001zero \r', 'zero one three'],
  [
    'takes a paste whole, without its control sequences',
    '\u001b[200~a\r\n\tb\u0003\u001b[2J\u001b[201~\r',
    'a\n\tb',
  ],
  ['starts a line at a backslash or Alt-Enter', `a\\\rb\u001b\rc${UP}X\r`, 'a\nbX\nc'],
  ['drops the draft at Ctrl-C', 'no\u0003yes\r', 'yes'],
  ['completes a command', `/mo${DOWN}\tx\r`, '/model x'],
  ['completes half a command at Enter', '/mo\r\r', '/mode '],
  ['lets no Ctrl-C wait for a folder to be read', '@s\tx\u0003yes\r', 'yes'],
])('%s', (_name, keys, text) => {
  expect(type(keys).sent).toEqual([text]);
});

test('completes a path, quoting its spaces, however fast it is typed', async () => {
  const { sent } = type('see @s\tnot\t\r');

  while (sent.length === 0) await setImmediate();

  expect(sent).toEqual(['see @"src/my notes.md" ']);
});

test('recalls prompts of earlier chats, past a damaged line, and comes back to the draft', async () => {
  for (const text of ['one', 'two\nlines', ' secret']) await historyIn(folder).add(text);
  appendFileSync(join(folder, 'chat-history'), '{torn\n');

  const { sent } = type(`draft${UP}${DOWN}\r${UP}${UP}${UP}\r`, historyIn(folder));

  expect(sent).toEqual(['draft', 'one']);
  await setImmediate();
});

test('the history masks secrets, also in the entries of the first release', async () => {
  const key = 'sk-made-up-0123456789';
  writeFileSync(join(folder, 'chat-history'), `"old ${key}"\n`);

  const history = historyIn(folder, { secrets: [key] });
  await history.add(`new ${key}`);

  expect(readFileSync(join(folder, 'chat-history'), 'utf8')).not.toContain(key);
  expect([history.step(-1, ''), history.step(-1, '')]).toEqual([
    'new [redacted]',
    'old [redacted]',
  ]);
});

test("chats keep one another's prompts, and a running one forgets a deleted session's", async () => {
  const [a, b] = [historyIn(folder, { sessionId: 'a' }), historyIn(folder, { sessionId: 'b' })];

  await Promise.all([a.add('from a'), b.add('from b')]);
  await new HistoryFile(folder).forget('b');

  expect([b.step(-1, ''), b.step(-1, 'oldest')]).toEqual(['from a', 'oldest']);
});

test('wraps the draft by width, and puts the cursor in it', () => {
  const { draft } = type(`ab日本語${LEFT}`).editor.layOut({ width: 7, paint: noColour });

  expect(draft).toEqual({ rows: ['› ab日', '  本語'], cursor: { row: 1, column: 4 } });
});

test('sends mentions as links or images, and anything else as text', async () => {
  writeFileSync(join(folder, 'a.png'), 'png');

  const text = 'See @"src/my notes.md", @src, @a.png and @nobody, not me@src';

  expect(await promptWithMentions(text, folder, { image: true })).toMatchObject([
    { type: 'text', text },
    { type: 'resource_link', uri: expect.stringMatching(/^file:.*my%20notes\.md$/) },
    { type: 'resource_link', name: 'src' },
    { type: 'image', mimeType: 'image/png', data: 'cG5n' },
  ]);
});
