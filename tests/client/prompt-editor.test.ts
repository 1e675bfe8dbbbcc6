import { appendFileSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { emitKeypressEvents } from 'node:readline';
import { PassThrough } from 'node:stream';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import type { ChatControls } from '../../src/client/chat/chat-console.js';
import { promptWithMentions } from '../../src/client/chat/mentions.js';
import { History } from '../../src/client/chat/terminal/history.js';
import { PromptEditor } from '../../src/client/chat/terminal/prompt-editor.js';
import { noColour } from '../../src/client/view/palette.js';

const [UP, DOWN, LEFT] = ['\u001b[A', '\u001b[B', '\u001b[D'];

let folder = '';

beforeEach(() => {
  folder = mkdtempSync(join(tmpdir(), 'berth-'));
  mkdirSync(join(folder, 'src'));
  writeFileSync(join(folder, 'src', 'my notes.md'), '');
});

afterEach(() => rmSync(folder, { recursive: true }));

function type(keys: string) {
  const sent: string[] = [];
  const controls = {
    submit: async (text: string) => void sent.push(text),
    commands: () => ['mode', 'model'].map((name) => ({ name, description: '' })),
    activity: () => undefined,
  } as Partial<ChatControls> as ChatControls;
  const editor = new PromptEditor(controls, new History(join(folder, 'history')), folder);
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
  ['completes a path, quoting its spaces', 'see @s\tnot\t\r', 'see @"src/my notes.md" '],
])('%s', (_name, keys, text) => {
  expect(type(keys).sent).toEqual([text]);
});

test('recalls prompts of earlier chats, past a damaged line, and comes back to the draft', () => {
  type('one\rtwo\\\rlines\r secret\r');
  appendFileSync(join(folder, 'history'), '{torn\n');

  expect(type(`draft${UP}${DOWN}\r${UP}${UP}${UP}\r`).sent).toEqual(['draft', 'one']);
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
