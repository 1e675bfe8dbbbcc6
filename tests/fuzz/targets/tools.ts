import assert from 'node:assert/strict';
import fc from 'fast-check';
import { MemoryWeb } from '../../../src/adapters/memory/memory-web.js';
import { compileGlob } from '../../../src/domain/base/glob.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { utf8Length } from '../../../src/domain/base/text/size.js';
import { writesCall } from '../../../src/domain/model/written-call.js';
import { toLf } from '../../../src/domain/workspace/line-endings.js';
import { PageCutter, pageOf } from '../../../src/domain/workspace/page-cutter.js';
import { replaceText } from '../../../src/domain/workspace/replace-text.js';
import { chunkSizes, garbled, garblings, textsLike } from '../mutations.js';
import { assertNoSlip, target, textTargets, unlessRefused } from '../target.js';
import { createTestSession } from '../test-session.js';

const FILES = ['one “two”  \r\nthree\r\n\r\n', '\tif (a) {\n\t\tb’s 😀\r}\n'];

const CALLS = Object.entries({
  read_file: { path: 'a.txt', offset: 2, limit: 1 },
  write_file: { path: 'b/c.txt', content: 'new' },
  edit_file: { path: 'a.txt', old_text: 'three', new_text: 'four', replace_all: true },
  search: { pattern: 'one', path: '.', glob: '*.txt' },
  find_files: { pattern: '**/*.txt', path: '.' },
  run_command: { command: 'true', timeout_seconds: 5, background: false },
  command_output: { id: 'cmd_1' },
  stop_command: { id: 'cmd_1' },
  update_plan: { entries: [{ content: 'Do', status: 'pending' }] },
  exit_plan_mode: { plan: '# Do' },
  ask_user: { questions: [{ question: 'Which?', options: ['a', 'b'], multiple: true }] },
  delegate: { task: 'Look.', name: 'scout', background: false },
  send_message: { to: 'scout', text: 'Hi.' },
  fetch_url: { url: 'https://a.test/' },
  use_skill: { name: 'tidy' },
}).map(([name, args]) => ({ name, args: { ...args, unknown: 1 } }));

const calls = fc.tuple(fc.constantFrom(...CALLS), garblings);

const toolArguments = target('tool arguments', 0.3, calls, async ([{ name, args }, garbling]) => {
  const { fakes, client, prompt, leave } = createTestSession({ webFor: () => new MemoryWeb() });
  const tool = { name, args: garbled(args, garbling) };

  fakes.tree.addFile('/project/a.txt', FILES[0]);
  fakes.tree.addFile('/project/.agents/skills/tidy/SKILL.md', '---\ndescription: a\n---\nb');
  fakes.model.script = (_request, index) => (index === 0 ? [{ tool }] : 'Done.');
  await client.open();

  assert.equal(await prompt('Go.'), 'end_turn');
  assertNoSlip(fakes.model.requests);
  await leave();
});

const globs = textTargets({
  name: 'globs',
  samples: ['**/*.{ts,js}', './a/[!b-d][[:alpha:]]?/**', '@(a|+(b))/!(c)\\*{1..3}'],
  read: (glob) => ['a/b/c.ts', 'a'.repeat(200)].forEach(compileGlob(glob, true)),
});

const replace = (text: string, oldText: string, newText: string, all: boolean) =>
  replaceText('a', text, {
    oldText,
    newText,
    all,
    maxLength: DEFAULT_LIMITS.editBytes,
    mask: String,
  });

const spans = fc.tuple(textsLike(FILES), fc.nat(30), fc.integer({ min: 1, max: 12 }));

const edits = target('edits', 1, spans, async ([text, start, length]) => {
  const oldText = text.slice(start, start + length);
  const edited = oldText && (await unlessRefused(() => replace(text, oldText, '§', false)));
  if (!edited || text.includes('§')) return;

  const [before, after] = edited.text.split('§');

  assert.ok(text.startsWith(before) && text.endsWith(after), 'Only the match is changed.');
});

const matching = textTargets({
  name: 'edit matching',
  samples: FILES,

  async read(text) {
    await unlessRefused(() => replace(text, 'one "two"\nthree', 'a\nb', true));
    await unlessRefused(() => replace(text, `${text.slice(text.length / 2)}!`, 'a', false));
  },
});

const count = fc.integer({ min: 1, max: 4 });
const ranges = fc.record({ line: count, lines: count, bytes: fc.integer({ min: 1, max: 40 }) });
const reads = fc.tuple(textsLike(FILES), ranges, chunkSizes);

const paging = target('pages of a file', 1, reads, ([text, range, size]) => {
  const cutter = new PageCutter(range);
  const characters = [...text];

  for (let at = 0; at < characters.length; at += size) {
    cutter.push(characters.slice(at, at + size).join(''));
  }

  const page = cutter.countedPage();
  const lines = toLf(text).split('\n');

  assert.deepEqual(page, pageOf(text, range), 'It does not matter where the text is cut.');
  assert.ok(
    lines
      .slice(range.line - 1)
      .join('\n')
      .startsWith(page.text),
  );
  assert.ok(page.lines <= range.lines && utf8Length(page.text) <= range.bytes);
});

const writtenCalls = textTargets({
  name: 'calls written as text',
  samples: [
    'Let me see `a`:\n```xml\n<tool_call>\n{"name": "search", "arguments": {}}\n</tool_call>\n```',
    'So.\n\n[ {"function": {"name": "functions.search", "parameters": {"a": [1]}}}]',
    '> a\n<a_b> <c> [TOOL_CALLS] search [ARGS]{} <|channel|>commentary to=functions.a <|call|>',
  ],
  read: (text) => writesCall(text, [{ name: 'search', description: '', parameters: {} }]),
});

export const TOOL_TARGETS = [toolArguments, ...writtenCalls, ...globs, edits, ...matching, paging];
