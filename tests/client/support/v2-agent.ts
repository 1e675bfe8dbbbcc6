import { agent, type AnyMessage } from '@agentclientprotocol/sdk/experimental/v2/unstable';
import { afterEach, expect } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { V2Link } from '../../../src/client/agent/v2/v2-link.js';
import type { Asker } from '../../../src/client/ask/asker.js';
import { Interactions } from '../../../src/client/ask/interactions.js';
import { AgentSession } from '../../../src/client/session/agent-session.js';
import { PlainDisplay } from '../../../src/client/view/plain-display.js';
import { Transcript } from '../../../src/client/view/transcript.js';
import type { Json } from '../../support/editor.js';
import { v2Breaches } from './v2-schema.js';

export const text = (words: string) => ({ type: 'text', text: words }) as const;
export const running = { sessionUpdate: 'state_update', state: 'running' };

export const idle = (stopReason = 'end_turn', rest = {}) => ({
  sessionUpdate: 'state_update',
  state: 'idle',
  stopReason,
  ...rest,
});

export const chunk = (words: string, messageId = 'a') => ({
  sessionUpdate: 'agent_message_chunk',
  messageId,
  content: text(words),
});

export const whole = (words: string | null, messageId = 'a', sessionUpdate = 'agent_message') => ({
  sessionUpdate,
  messageId,
  content: words === null ? null : [text(words)],
});

export const echo = (messageId = 'own', words = 'go') => whole(words, messageId, 'user_message');

/** Lets every message that is on its way arrive. The SDK reads one in each task. */
async function arrival(messages: AnyMessage[]) {
  for (let quiet = 0, seen = 0; quiet < 4; seen = messages.length) {
    await new Promise(setImmediate);
    quiet = seen === messages.length ? quiet + 1 : 0;
  }
}

interface Options {
  /** Added to the reply to `initialize`. */
  readonly offers?: Json;
  readonly replies?: Record<string, (params: Json) => Json>;
  readonly asker?: Partial<Asker>;
  readonly environment?: Record<string, string>;
}

/** Links the client's view to an agent of v2 in this process, and checks all that both send. */
export function useV2Agents() {
  const exchanges: { fromAgent: AnyMessage[]; fromClient: AnyMessage[]; close(): void }[] = [];

  afterEach(() => {
    for (const { fromAgent, fromClient, close } of exchanges.splice(0)) {
      close();
      expect(v2Breaches(fromAgent, fromClient)).toEqual([]);
      expect(v2Breaches(fromClient, fromAgent)).toEqual([]);
    }
  });

  return async function open({ offers, replies = {}, asker, environment = {} }: Options = {}) {
    const [all, fromAgent, fromClient]: Json[][] = [[], [], []];
    const pipe = (log: Json[]) =>
      new TransformStream<AnyMessage, AnyMessage>({
        transform(message, controller) {
          const sent = JSON.parse(JSON.stringify(message));

          for (const each of [all, log]) each.push(sent);
          controller.enqueue(sent);
        },
      });
    const [up, down] = [pipe(fromClient), pipe(fromAgent)];

    const info = { name: 'scripted', version: '1' };
    const peer = agent()
      .onRequest('initialize', () => ({ protocolVersion: 2, info, ...offers }))
      .onRequest('*', ({ method, params }) => replies[method]?.(params) ?? {})
      .connect({ readable: up.readable, writable: down.writable });

    const shown = { out: '', err: '' };
    const display = new PlainDisplay(
      { write: (words) => (shown.out += words) },
      { write: (words) => (shown.err += words) },
      environment,
    );
    const clock = new FakeClock();
    const transcript = new Transcript(display, '/project');
    const session = new AgentSession({ cancel() {} } as Json, clock, 's');

    const link = new V2Link(
      { readable: down.readable, writable: up.writable },
      {
        questions: new Interactions(
          transcript,
          asker as Asker,
          () => session,
          () => false,
        ),
        wantsHistory: true,
        noteAuth() {},
        serve() {},
        warn: (words) => transcript.note(words),

        receive(_sessionId, updates) {
          for (const update of updates) {
            session.apply(update);
            transcript.show(update);
          }
        },
      },
      clock,
    );

    exchanges.push({ fromAgent, fromClient, close: () => link.connection.close() });
    await link.initialize();

    return {
      ...{ link, clock, session, transcript, shown },
      client: peer.client,
      settle: () => arrival(all),
      heard: (method: string) => fromClient.filter((m) => m.method === method).map((m) => m.params),

      async send(...updates: Json[]) {
        for (const update of updates) {
          await peer.client.notify('session/update', { sessionId: 's', update });
        }

        await arrival(all);
      },
    };
  };
}
