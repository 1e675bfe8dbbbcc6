import { expect, test } from '@jest/globals';
import { stamp } from '../../../src/domain/agent/journal.js';
import type { SessionEvent, StoredEvent } from '../../../src/domain/base/events/session-event.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import {
  type ExportOptions,
  exportMarkdown,
} from '../../../src/domain/session/export/export-markdown.js';
import { maskedStretches } from '../../../src/domain/session/export/masked-events.js';
import { createCore } from '../../support/core.js';

async function collect<T>(items: AsyncIterable<T>) {
  const all: T[] = [];
  for await (const item of items) all.push(item);

  return all;
}

async function markdownOf(records: StoredEvent[], options?: ExportOptions, secrets: string[] = []) {
  const stretches = maskedStretches(records, new Redactor(secrets));

  return (await collect(exportMarkdown(stretches, options))).join('');
}

const aside = (seq: number, text = `Aside ${seq}`): StoredEvent => ({
  type: 'aside',
  messageId: `m${seq}`,
  text,
  seq,
  at: 0,
});

test('holds what the user saw, as text, and nothing that only the model got', async () => {
  const parts = [{ type: 'text' as const, text: '# ```a```' }];

  const events: SessionEvent[] = [
    { type: 'title_changed', title: '<b>*' },
    { type: 'system_prompt', text: 'hidden' },
    { type: 'input_queued', entry: { id: '1', source: 'user', parts, expansion: 'hidden' } },
    { type: 'input_queued', entry: { id: '2', source: 'background', parts } },
    { type: 'input_queued', entry: { id: '3', source: 'user', parts } },
    { type: 'input_discarded', entryIds: ['3'], hidden: true },
    { type: 'message_delta', messageId: 'a', channel: 'text', offset: 0, text: 'Edit' },
    {
      type: 'assistant_message',
      messageId: 'a',
      model: 'm',
      blocks: [
        { type: 'thought', text: 'Hm.' },
        { type: 'text', text: 'Editing.' },
      ],
    },
    { type: 'aside', messageId: 'b', text: 'hidden', agentId: 'child' },
    {
      type: 'tool_called',
      card: { callId: 'c', name: 'edit_file', kind: 'edit', title: 'Edit a', locations: [] },
    },
    {
      type: 'tool_finished',
      callId: 'c',
      status: 'failed',
      content: [{ type: 'text', text: 'hidden' }],
      display: ['/a', '/.env'].map((path) => ({
        type: 'diff',
        path,
        oldText: 'x\n',
        newText: 'y\n',
      })),
    },
    { type: 'message_delta', messageId: 'd', channel: 'text', offset: 0, text: '```js\n' },
    { type: 'message_delta', messageId: 'd', channel: 'text', offset: 6, text: 'cut' },
    { type: 'turn_ended', turnId: 't', outcome: { stopReason: 'cancelled' } },
  ];

  expect((await markdownOf(stamp(events, 0, 0), { title: '<b>*' })).split('\n\n')).toEqual([
    '# \\<b\\>\\*',
    '## User',
    '````text\n# ```a```\n````',
    '## Berth',
    '> **Thinking**\n> \n> Hm.',
    'Editing.',
    '**Tool:** `Edit a` (failed)',
    '`/a`',
    '```diff\n-x\n+y\n```',
    '`/.env` (not shown, because secret)',
    '```js\ncut\n```',
    '_Cancelled._\n',
  ]);
});

test('/export writes a new file and never overwrites one', async () => {
  const core = createCore();
  const chat = await core.open();

  await import('../../../src/domain/session/export/save-export.js');
  core.tree.addFile('/project/empty.md', '').addLink('/project/link.md', '/elsewhere.md');
  core.model.script = ['Hello.'];
  await chat.prompt('Hi.');

  for (const path of ['', '', '"~/my notes.md"', 'empty.md', 'link.md'])
    await chat.prompt(`/export ${path}`);

  expect(chat.all('aside').map(({ text }) => text)).toEqual([
    expect.stringContaining(`berth-${chat.sessionId}.md`),
    expect.stringContaining(`berth-${chat.sessionId}-2.md`),
    expect.stringMatching(/^Saved/),
    expect.stringContaining('`empty.md` already exists'),
    expect.stringContaining('`link.md` already exists'),
  ]);
  expect(core.tree.content('/home/user/my notes.md')).toContain('Hello.');
  expect([core.tree.content('/project/empty.md'), core.tree.content('/elsewhere.md')]).toEqual([
    '',
    undefined,
  ]);
});

test('masks a secret that was streamed in pieces, or cut short in the title', async () => {
  const delta = { type: 'message_delta', messageId: 'a', channel: 'text' } as const;

  const events: SessionEvent[] = [
    { type: 'title_changed', title: 'Try sk-made-up-01234…' },
    { ...delta, offset: 0, text: 'It is sk-made' },
    { ...delta, offset: 13, text: '-up-0123456789.' },
  ];

  const [records, secrets] = [stamp(events, 0, 0), ['sk-made-up-0123456789']];
  const masked = await collect(maskedStretches(records, new Redactor(secrets)));

  expect(JSON.stringify(masked)).not.toMatch(/sk-made|0123/);
  expect(await markdownOf(records, {}, secrets)).toContain('It is [redacted].');
});

test('gives its first blocks before it has read the last record', async () => {
  let read = 0;

  function* endless() {
    for (;;) yield aside((read += 1));
  }

  for await (const piece of exportMarkdown(maskedStretches(endless(), new Redactor()))) {
    if (piece.includes('Aside 3')) break;
  }

  expect(read).toBe(3);
});

test('does not wait for ever for a result, and shows the card again when that comes', async () => {
  const card = { callId: 'c', name: 'run_command', kind: 'execute', title: 'serve', locations: [] };
  const filler = { type: 'context_note', text: 'x'.repeat(2 ** 20) };
  const display = [{ type: 'text', text: 'Stopped.' }];

  const events = [
    { type: 'tool_called', card },
    ...Array.from({ length: 20 }, () => filler),
    { type: 'tool_finished', callId: 'c', status: 'completed', content: [], display },
  ] as SessionEvent[];

  expect(await markdownOf(stamp(events, 0, 0))).toMatch(
    /`serve` \(unfinished\)\s+.*`serve`\n[^]*Stopped/,
  );
});

test('says where records are missing, but not where they were rewound', async () => {
  const skipped = [{ after: 6, upTo: 8 }];
  const blocks = (await markdownOf([aside(5), aside(6), aside(9)], { skipped })).split('\n\n');

  expect(blocks.slice(1)).toEqual([
    expect.stringContaining('Earlier records are missing'),
    '## Berth',
    'Aside 5',
    'Aside 6',
    'Aside 9\n',
  ]);
});

test('does not miss the prompt that a fork of format 1 left out, while a subagent worked', async () => {
  const taken = { type: 'input_taken', entryIds: [], at: 0 };

  const records = [
    aside(2),
    { ...taken, seq: 3 },
    aside(5),
    { ...taken, seq: 6, agentId: 'scout' },
    { type: 'inbox_held', seq: 7, at: 0 },
    aside(8),
  ] as StoredEvent[];

  expect((await markdownOf(records)).split('\n\n').slice(1)).toEqual([
    expect.stringContaining('Earlier records are missing'),
    '## Berth',
    'Aside 2',
    'Aside 5',
    'Aside 8\n',
  ]);
});
