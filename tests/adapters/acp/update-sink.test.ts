import { expect, test } from '@jest/globals';
import type { Update } from '../../../src/ports/update-sink.js';
import { connectedSink } from '../../support/acp-updates.js';

const header = { name: 'run_command', kind: 'execute' as const, title: 'ls', locations: [] };
const entries = [{ content: 'Test', status: 'pending' as const }];
const retry = { phase: 'retry_scheduled' as const, attempt: 2, maxAttempts: 4, delayMs: 900 };
const failure = { code: 'model', message: 'Busy.', retryable: true };

async function onTheWire(update: Update) {
  const { sink, notifications } = connectedSink();
  await sink.send([update]);

  return (await notifications())[0];
}

test.each<[Update, object]>([
  [
    { type: 'chunk', role: 'thought', messageId: 'm', text: 'Hm' },
    { sessionUpdate: 'agent_thought_chunk', messageId: 'm', content: { text: 'Hm' } },
  ],
  [
    {
      type: 'user_attachment',
      messageId: 'm',
      part: { type: 'mention', uri: 'file:///a', text: 'x' },
    },
    { sessionUpdate: 'user_message_chunk', content: { resource: { uri: 'file:///a', text: 'x' } } },
  ],
  [
    {
      type: 'card_opened',
      callId: 'c',
      header: { ...header, input: { command: 'ls' } },
      status: 'pending',
      content: [{ type: 'terminal', terminalId: 'c' }],
      displayTerminal: { cwd: '/w' },
    },
    {
      sessionUpdate: 'tool_call',
      name: 'run_command',
      rawInput: { command: 'ls' },
      content: [{ type: 'terminal', terminalId: 'c' }],
      _meta: { terminal_info: { terminal_id: 'c', cwd: '/w' } },
    },
  ],
  [
    {
      type: 'card_changed',
      callId: 'c',
      terminalOutput: 'a',
      terminalExit: { code: 7, signal: null },
    },
    {
      _meta: { terminal_output: { terminal_id: 'c', data: 'a' }, terminal_exit: { exit_code: 7 } },
    },
  ],
  [
    { type: 'plan', entries },
    { sessionUpdate: 'plan', entries },
  ],
  [
    { type: 'card_changed', callId: 'c', status: 'cancelled' },
    { sessionUpdate: 'tool_call_update', status: 'failed' },
  ],
  [
    { type: 'card_opened', callId: 'c', header, status: 'interrupted', content: [] },
    { sessionUpdate: 'tool_call', status: 'failed' },
  ],
  [
    { type: 'usage', used: 10.4, window: 100, costUsd: 0.5 },
    { used: 10, size: 100, cost: { amount: 0.5, currency: 'USD' } },
  ],
  [
    { type: 'resume', state: retry },
    { sessionUpdate: 'session_info_update', _meta: { 'berth/pendingResume': retry } },
  ],
  [
    { type: 'commands', commands: [{ name: 'btw', description: 'Ask', hint: 'question' }] },
    { availableCommands: [{ name: 'btw', input: { hint: 'question' } }] },
  ],
  [
    { type: 'compaction', compactionId: 'k', status: 'completed', summary: 'So far' },
    { sessionUpdate: 'compaction_update', summary: [{ type: 'text', text: 'So far' }] },
  ],
  [
    { type: 'subagent', childId: 'a', state: { failure } },
    { sessionId: 'a', state: { state: 'idle', stopReason: 'error', error: { message: 'Busy.' } } },
  ],
])('update %# reaches the editor in its ACP form', async (update, expected) => {
  expect(await onTheWire(update)).toMatchObject({ sessionId: 'session_1', update: expected });
});

test("a subagent's task travels on its own session, from its parent", async () => {
  expect(
    await onTheWire({ type: 'agent_message', agentId: 'a', messageId: 'm', text: 'Go' }),
  ).toMatchObject({
    sessionId: 'a',
    update: { senderSessionId: 'session_1', recipientSessionId: 'a', content: [{ text: 'Go' }] },
  });
});

test('a plan has an id for an editor that takes one', async () => {
  const { sink, notifications } = connectedSink({ hasPlanIds: true });
  await sink.send([{ type: 'plan', entries }]);

  expect(await notifications()).toMatchObject([
    { update: { sessionUpdate: 'plan_update', plan: { planId: 'plan', entries } } },
  ]);
});

test('the mode is named only when it has changed', async () => {
  const { sink, notifications } = connectedSink();

  for (const value of ['default', 'plan', 'plan']) {
    await sink.send([
      { type: 'options', options: [{ id: 'mode', name: 'Mode', value, choices: [] }] },
    ]);
  }

  expect((await notifications()).map(({ update }) => update.sessionUpdate)).toEqual([
    'config_option_update',
    'config_option_update',
    'current_mode_update',
    'config_option_update',
  ]);
});

test('a state is left out, and a revised message is refused once and then left out', () => {
  const { sink } = connectedSink();
  const chunk = { type: 'chunk', role: 'agent', messageId: 'm', text: 'New' } as const;
  const reset = { type: 'message_reset', role: 'agent', messageId: 'm' } as const;

  expect([sink.accepts({ type: 'state', state: 'running' }), sink.accepts(chunk)]).toEqual([
    false,
    true,
  ]);
  expect(() => sink.accepts(reset)).toThrow('cannot be taken back');
  expect([sink.accepts(reset), sink.accepts(chunk)]).toEqual([false, false]);
});

test("a cursor before the editor's own prompt stands after the last thing on its transcript", async () => {
  const { sink, notifications } = connectedSink();

  await sink.send([
    { type: 'card_opened', callId: 'c', header, status: 'completed', content: [] },
    { type: 'chunk', agentId: 'child', role: 'agent', messageId: 'm', text: 'Elsewhere' },
    { type: 'cursor', cursorId: 'one', promptId: 'unanswered' },
    { type: 'cursor', cursorId: 'two', promptId: 'next' },
    { type: 'cursor_changed', cursorId: 'two', isActive: false },
  ]);

  expect((await notifications()).slice(2)).toMatchObject([
    {
      update: {
        cursorId: 'one',
        anchor: { type: 'tool_call', toolCallId: 'c', position: 'after' },
      },
    },
  ]);
});
