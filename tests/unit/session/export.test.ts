import { expect, test } from '@jest/globals';
import { stamp } from '../../../src/domain/agent/journal.js';
import type { SessionEvent } from '../../../src/domain/base/events/session-event.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { exportMarkdown } from '../../../src/domain/session/export/export-markdown.js';
import { maskedEvents } from '../../../src/domain/session/export/masked-events.js';
import { createCore } from '../../support/core.js';

test('holds what the user saw, as text, and nothing that only the model got', () => {
  const parts = [{ type: 'text' as const, text: '# ```a```' }];

  const events: SessionEvent[] = [
    { type: 'title_changed', title: '<b>*' },
    { type: 'system_prompt', text: 'hidden' },
    { type: 'input_queued', entry: { id: '1', source: 'user', parts, expansion: 'hidden' } },
    { type: 'input_queued', entry: { id: '2', source: 'background', parts } },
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
      display: [{ type: 'diff', path: '/a', oldText: 'x\n', newText: 'y\n' }],
    },
    { type: 'message_delta', messageId: 'd', channel: 'text', offset: 0, text: '```js\n' },
    { type: 'message_delta', messageId: 'd', channel: 'text', offset: 6, text: 'cut' },
    { type: 'turn_ended', turnId: 't', outcome: { stopReason: 'cancelled' } },
  ];

  expect(exportMarkdown(events, { title: '<b>*' }).split('\n\n')).toEqual([
    '# \\<b\\>\\*',
    '## User',
    '````text\n# ```a```\n````',
    '## Berth',
    '> **Thinking**\n> \n> Hm.',
    'Editing.',
    '**Tool:** `Edit a` (failed)',
    '`/a`',
    '```diff\n-x\n+y\n```',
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

test('masks a secret that was streamed in pieces, or cut short in the title', () => {
  const delta = { type: 'message_delta', messageId: 'a', channel: 'text' } as const;

  const events: SessionEvent[] = [
    { type: 'title_changed', title: 'Try sk-made-up-01234…' },
    { ...delta, offset: 0, text: 'It is sk-made' },
    { ...delta, offset: 13, text: '-up-0123456789.' },
  ];

  const masked = maskedEvents(stamp(events, 0, 0), new Redactor(['sk-made-up-0123456789']));

  expect(JSON.stringify(masked)).not.toMatch(/sk-made|0123/);
  expect(exportMarkdown(masked)).toContain('It is [redacted].');
});
