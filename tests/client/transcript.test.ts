import type { SessionUpdate, ToolCallUpdate } from '@agentclientprotocol/sdk/unstable';
import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { Screen } from '../../src/client/terminal/screen.js';
import type { Paint } from '../../src/client/view/layout.js';
import { PlainDisplay } from '../../src/client/view/plain-display.js';
import { sanitize } from '../../src/client/view/sanitizer.js';
import { describeUsage } from '../../src/client/view/status-text.js';
import { Transcript } from '../../src/client/view/transcript.js';

function open(paint: Paint = (_style, text) => text) {
  let written = '';
  const output = { columns: 80, rows: 24, write: (text: string) => (written += text) };
  const frame = { rows: [''], cursor: { row: 0, column: 0 } };
  const screen = new Screen(output, paint, new FakeClock(), () => frame);
  const transcript = new Transcript(screen, '/project');

  return {
    transcript,
    show: (...updates: object[]) =>
      updates.forEach((each) => transcript.show(each as SessionUpdate)),
    final() {
      screen.draw();

      return sanitize(written);
    },
  };
}

const chunk = (speaker: string, text: string) => ({
  sessionUpdate: `${speaker}_chunk`,
  content: { type: 'text', text },
});
const card = (fields: Partial<ToolCallUpdate>) => ({
  sessionUpdate: 'tool_call',
  toolCallId: 'c',
  ...fields,
});
const change = (fields: Partial<ToolCallUpdate>) => ({
  ...card(fields),
  sessionUpdate: 'tool_call_update',
});

describe('messages', () => {
  test('show as they stream, with thoughts dimmed and other users marked', () => {
    const { transcript, show, final } = open((style, text) => `<${style}>${text}`);

    show(
      chunk('user_message', 'Hi'),
      chunk('agent_thought', 'Hm'),
      chunk('agent_message', 'So\u001b['),
    );
    show(chunk('agent_message', '2J far'));

    expect(final()).toBe('<bold>› Hi\n\n<dim>Hm\n');
    expect(transcript.pending('*')).toEqual(['So far']);
  });

  test('keep their order and their code block around a remark', () => {
    const { transcript, show, final } = open();

    show(chunk('agent_message', '```\n# one'));
    transcript.note('Mode: Plan');
    show(chunk('agent_message', '# two\n'));

    expect(final()).toBe('# one\n\nMode: Plan\n\n# two\n');
  });

  test('are joined by plans, notices and compactions, but not by what is unknown', () => {
    const { show, final } = open();
    const entries = [{ content: 'Look', status: 'in_progress' }];

    show(
      { sessionUpdate: 'plan_update', plan: { type: 'items', entries } },
      { sessionUpdate: 'notice', severity: 'warning', title: 'Slow\u0007' },
      { sessionUpdate: 'compaction_update', status: 'completed' },
      { sessionUpdate: 'session_info_update', _meta: { other: 1 } },
      { sessionUpdate: 'unheard_of' },
    );

    expect(final()).toBe('Plan\n  [>] Look\n\nSlow\nCompacted the conversation.\n');
  });
});

describe('cards', () => {
  test('show a display-only terminal live, and its end and exit code for good', () => {
    const { transcript, show, final } = open();
    const output = (data: string) =>
      change({ _meta: { terminal_output: { terminal_id: 't', data } } });

    show(
      card({
        title: 'make',
        status: 'in_progress',
        _meta: { terminal_info: { terminal_id: 't' } },
      }),
    );
    show(output('\u001b[32m10%\r'), output('90%'));
    expect(transcript.pending('*')).toEqual(['* make', '  90%']);

    show(output('\r\n' + 'line\n'.repeat(999)));
    show(
      change({ status: 'failed', _meta: { terminal_exit: { terminal_id: 't', exit_code: 2 } } }),
    );
    show(change({ status: 'in_progress' }));

    expect(final()).toBe(`✗ make\n  … 992 earlier lines\n${'  line\n'.repeat(8)}  Exit code 2.\n`);
    expect(transcript.pending('*')).toEqual([]);
  });

  test('show an edit as a coloured diff', () => {
    const { show, final } = open((style, text) => (style === 'dim' ? text : `<${style}>${text}`));
    const diff = {
      type: 'diff',
      path: '/project/a',
      oldText: 'x\ny\n',
      newText: 'x\nz\n',
    } as const;

    show(card({ title: 'Edit', status: 'completed', content: [diff] }));

    expect(final()).toContain('a <green>+1 <red>-1\n  1   x\n  2 <red>- y\n  2 <green>+ z\n');
  });

  test('hide nothing that is to be approved', () => {
    const { transcript, final } = open();

    transcript.cards.present({
      toolCallId: 'c',
      rawInput: { command: 'ls \u001b]; rm x\u0007\necho *a*' },
      _meta: {
        tool_name: 'shell',
        sandbox_authorization: { network_hosts: ['a.test'] },
        terminal_info: 3,
      },
    });

    expect(final()).toBe('? shell\n  May reach a.test.\n  ls \\u001b]; rm x\\u0007\n  echo *a*\n');
  });

  test('do not repeat at their end what was approved', () => {
    const { transcript, show, final } = open();
    const content = [{ type: 'content', content: { type: 'text', text: 'The plan' } } as const];

    transcript.cards.present({ toolCallId: 'c', title: 'Review', content });
    show(change({ status: 'completed', content }));

    expect(final()).toBe('? Review\n  The plan\n✓ Review\n');
  });

  test('show the raw output of a failure that has no content', () => {
    const { show, final } = open();

    show(card({ title: 'Ask', status: 'failed', rawOutput: 'No such page' }));

    expect(final()).toBe('✗ Ask\n  No such page\n');
  });

  test('reach a log as they print, also if the agent never marks them as running', () => {
    let log = '';
    const display = new PlainDisplay(undefined, { write: (text) => (log += text) }, {});
    const { cards } = new Transcript(display, '/project');

    cards.begin({
      toolCallId: 'c',
      title: 'make',
      content: [{ type: 'terminal', terminalId: 't' }],
    });
    cards.append('t', 'built\n');

    expect(log).toBe('▸ make\n  built\n');
  });

  test('show output that comes after their end, when the turn or the command ends', () => {
    const { transcript, show, final } = open();
    const output = (data: string) => ({ terminal_output: { terminal_id: 't', data } });
    const content = [{ type: 'terminal', terminalId: 't' } as const];

    show(card({ title: 'make', status: 'completed', content, _meta: output('one\n') }));
    show(change({ _meta: output('two\n') }));
    transcript.endTurn();
    transcript.cards.append('t', 'three');
    transcript.cards.exit('t', { exitCode: 2 });
    transcript.endTurn();

    expect(final().replaceAll('\n\n', '\n')).toBe(
      '✓ make\n  one\n↳ make\n  two\n↳ make\n  three\n  Exit code 2.\n',
    );
  });

  test('all end with the turn', () => {
    const { transcript, show, final } = open();

    show(card({ title: 'Wait' }));
    transcript.endTurn();

    expect(final()).toBe('✗ Wait\n  Interrupted.\n');
  });
});

test('usage names the share of the window and the cost', () => {
  const usage = { used: 12_340, size: 200_000, cost: { amount: 0.5, currency: 'USD' } };

  expect(describeUsage(usage)).toBe('12.3k/200k tokens (6%) · $0.50');
});

test.each([
  ['in_progress', /✓ Edit a\s+✗ Hook/],
  ['pending', /✗ Hook\s+✓ Edit a/],
] as const)("a hook's card follows an edit that had begun (%s)", (status, order) => {
  const { show, final } = open();

  show(
    card({ title: 'Edit a', kind: 'edit', status }),
    card({ toolCallId: 'h', name: 'hook', title: 'Hook', status: 'failed' }),
    change({ status: 'completed' }),
  );

  expect(final()).toMatch(order);
});

describe("a command's card", () => {
  const say = (text: string) => ({ type: 'content', content: { type: 'text', text } }) as const;
  const terminal = { type: 'terminal', terminalId: 't' } as const;
  const command = { title: 'npm ci', kind: 'execute' } as const;
  const request = { toolCallId: 'c', ...command, content: [say('```\nexample.test\n```')] };

  test('shows what it says beside its terminal, running and finished', () => {
    const { show, transcript, final } = open();

    show(card({ ...command, status: 'in_progress', content: [terminal, say('In the sandbox.')] }));
    transcript.cards.append('t', 'added 3 packages\n');
    expect(transcript.pending('*').join()).toMatch(/In the sandbox.*added 3/);

    show(change({ status: 'completed' }));
    expect(final()).toMatch(/✓ npm ci\s+added 3 packages\s+In the sandbox/);
  });

  test.each(['completed', 'failed'] as const)('says once where it ran (%s)', (status) => {
    const { show, final } = open();
    const content = [terminal, say('In the sandbox.')];

    show(card({ ...command, title: 'npm ci  # in the sandbox', status, content }));
    expect(final().match(/in the sandbox/gi)).toHaveLength(1);
  });

  test.each(['present', 'takeRequest'] as const)('ends once, though it asks later (%s)', (take) => {
    const { show, transcript, final } = open();

    show(card({ ...command, status: 'completed' }));
    transcript.cards[take](request);
    show(change({ content: [] }), change({ status: 'completed' }));
    expect(transcript.cards.openIds).toEqual([]);

    transcript.cards[take](request);
    transcript.endTurn();
    expect(final().match(/[✓✗]/g)).toEqual(['✓']);
    expect(final().includes('example.test')).toBe(take === 'present');
  });
});
