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
    { type: 'plan', entries, planId: 'p' },
    { sessionUpdate: 'plan_update', plan: { planId: 'p', entries } },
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
