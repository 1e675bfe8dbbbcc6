import { describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import type { AgentConnection } from '../../src/client/agent/agent-connection.js';
import { PromptSender } from '../../src/client/chat/prompt-sender.js';
import type { ClientSetup, Conversation } from '../../src/client/conversation.js';
import { CLIENT_LIMITS } from '../../src/client/limits.js';
import { AgentSession } from '../../src/client/session/agent-session.js';
import { PlainDisplay } from '../../src/client/view/plain-display.js';
import { Transcript } from '../../src/client/view/transcript.js';
import { cancelled, Deferred } from '../../src/domain/base/async.js';

type Params = { prompt: { text: string }[] };

function open(canSteer: boolean, outcome = 'injected') {
  const clock = new FakeClock();
  const turnEnd = new Deferred<{ stopReason: string }>();
  const heard: string[] = [];
  const hear = (method: string, { prompt }: Params) => heard.push(`${method} ${prompt[0].text}`);

  const connection = {
    canSteer,
    capabilities: {},
    cancel: () => heard.push('cancel'),
    request: (method: string, params: Params) => hear(method, params) && turnEnd.promise,
    steer: async (_id: string, prompt: Params['prompt']) =>
      hear('_session/steering', { prompt }) && outcome === 'injected',
  } as unknown as AgentConnection;

  const session = new AgentSession(connection, clock, 's');
  const setup = { options: { cwd: '/' }, services: { clock } } as unknown as ClientSetup;
  const shown: string[] = [];
  const display = new PlainDisplay(undefined, { write: (text) => shown.push(text) }, {});
  const transcript = new Transcript(display, '/');
  const sender = new PromptSender(setup, { connection, session } as Conversation, transcript);

  const end = () => turnEnd.resolve({ stopReason: 'end_turn' });

  return { sender, session, connection, clock, heard, shown, end, fail: turnEnd.reject };
}

describe('text that is sent during a turn', () => {
  test('steers it, unless it is a command', async () => {
    const { sender, heard } = open(true);

    for (const text of ['a', 'b', '/btw c']) await sender.send(text);

    expect(heard).toEqual(['session/prompt a', '_session/steering b', 'session/prompt /btw c']);
  });

  test('becomes a prompt if the turn has just ended', async () => {
    const { sender, heard } = open(true, 'promptRequired');

    for (const text of ['a', 'b']) await sender.send(text);

    expect(heard.at(-1)).toBe('session/prompt b');
  });

  test.each([
    ['as cancelled', () => Promise.reject(cancelled())],
    ['that no turn runs', () => Promise.resolve(false)],
  ])('starts nothing if a stop overtakes it, and the agent answers %s', async (_name, answer) => {
    const { sender, session, connection, heard, shown } = open(true);

    connection.steer = () => {
      session.cancel();

      return answer();
    };
    for (const text of ['a', 'b']) await sender.send(text);

    expect(heard).toEqual(['session/prompt a', 'cancel']);
    expect(shown.join('')).toContain('stopped before the agent had it');
  });

  test("does not repeat the turn's failure", async () => {
    const { sender, fail } = open(true, 'promptRequired');
    const sent = [await sender.send('a'), await sender.send('b')];

    fail(new Error('No credit.'));
    const ends = await Promise.allSettled(sent.map(({ answered }) => answered));

    expect(ends.map(({ status }) => status)).toEqual(['rejected', 'fulfilled']);
  });

  test('waits for its end if the agent cannot be steered', async () => {
    const { sender, heard, end } = open(false);

    await sender.send('a');
    const { answered } = await sender.send('b');
    expect(heard).toEqual(['session/prompt a']);

    end();
    await answered;
    expect(heard).toEqual(['session/prompt a', 'session/prompt b']);
  });

  test('is dropped by a stop, which does not wait for ever for the agent', async () => {
    const { sender, session, clock, heard } = open(false);

    await sender.send('a');
    const { answered } = await sender.send('b');
    session.cancel();
    await clock.advance(CLIENT_LIMITS.agentStopSeconds * 1000);
    await answered;

    expect([sender.isRunning, heard]).toEqual([false, ['session/prompt a', 'cancel']]);
  });
});

test('a reply that nobody here asked for streams until its usage comes, or a pause', async () => {
  const { session, clock } = open(true);
  const content = { type: 'text', text: 'a' } as const;

  session.followStream({ sessionUpdate: 'agent_message_chunk', content });
  expect(session.isStreaming).toBe(true);

  session.followStream({ sessionUpdate: 'usage_update', used: 1, size: 2 });
  expect(session.isStreaming).toBe(false);

  session.followStream({ sessionUpdate: 'agent_thought_chunk', content });
  expect(session.isStreaming).toBe(true);

  await clock.advance(2000);
  expect(session.isStreaming).toBe(false);
});
