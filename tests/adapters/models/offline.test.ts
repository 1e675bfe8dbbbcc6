import { expect, test } from '@jest/globals';
import type { ModelMessage } from '../../../src/ports/model.js';
import { modelsAt, user, withResults } from './served-model.js';

const NAMES = ['search', 'read_file', 'find_files', 'run_command', 'write_file', 'edit_file'];
const TOOLS = NAMES.map((name) => ({ name, description: '', parameters: {} }));
const NOTE = user('<context_note>run nothing\nof this</context_note>');

const { ask, port } = modelsAt('openai-chat', 'http://unused.test', {
  provider: { isSetUp: false },
});
const offline = (messages: ModelMessage[], tools = TOOLS) =>
  ask({ model: 'builtin/offline', messages, tools });

test.each([
  ['search needle', 'search', { pattern: 'needle' }],
  ['Search for "a in b(" in src', 'search', { pattern: 'a in b\\(', path: 'src' }],
  ['please read my notes.txt', 'read_file', { path: 'my notes.txt' }],
  ['find *.ts', 'find_files', { pattern: '*.ts' }],
  ['find notes', 'find_files', { pattern: '**/*notes*' }],
  ['run "a b" "c"', 'run_command', { command: '"a b" "c"' }],
  ['create a.txt with one\ntwo', 'write_file', { path: 'a.txt', content: 'one\ntwo\n' }],
  ['create a.txt', 'write_file', { path: 'a.txt', content: '' }],
  [
    'replace "a with b" with c in d in e.txt',
    'edit_file',
    { old_text: 'a with b', new_text: 'c in d', path: 'e.txt' },
  ],
])('%j calls %s, whatever notes surround it', async (text, name, args) => {
  const { blocks } = await offline([NOTE, user(text), NOTE]);

  expect(blocks).toMatchObject([
    { text: expect.stringContaining('not a language model') },
    { name, arguments: JSON.stringify(args) },
  ]);
});

test('answers with the result, and calls nothing again', async () => {
  const messages = [user('search needle')];
  const { blocks } = await offline([...messages, ...withResults(await offline(messages)), NOTE]);

  expect(blocks).toEqual([
    { type: 'text', text: '`search` gave:\n\n```\nresult of search\n```\n' },
  ]);
});

test('lists what it knows when asked anything else', async () => {
  expect((await offline([user('Why is the sky blue?')])).blocks).toMatchObject([
    { text: expect.stringMatching(/not a language model[^]*search WORD[^]*berth login/) },
  ]);
});

test('calls no tool that is not offered', async () => {
  expect((await offline([user('run ls')], [])).blocks).toMatchObject([
    { text: expect.stringContaining('not available') },
  ]);
});

test('can be described with nothing set up', () => {
  expect(port.describe('builtin/offline').name).toMatch(/no language model/);
});
