import assert from 'node:assert/strict';
import type { ModelEvent, ModelPort, ModelReply, ModelRequest } from '../ports/model.js';

export type ContractStep =
  | { readonly text: string }
  | { readonly thought: string }
  | { readonly tool: { readonly name: string; readonly args: unknown } }
  | { readonly hang: true };

export interface ModelSubject {
  readonly port: ModelPort;
  /** The id of a model that the port can reach. */
  readonly model: string;

  /** Makes the model answer every request with these steps. */
  willSay(steps: readonly ContractStep[]): void;

  /** Makes the model answer every request that it is too busy. */
  willBeBusy(): void;

  requestCount(): number;
}

export interface ModelCase {
  readonly name: string;
  run(subject: ModelSubject): Promise<void>;
}

function requestTo(model: string): ModelRequest {
  return {
    model,
    system: 'Be brief.',
    messages: [{ role: 'user', content: [{ type: 'text', text: 'Hello.' }] }],
    tools: [{ name: 'look', description: 'Looks.', parameters: { type: 'object' } }],
    cacheKey: 'contract',
  };
}

async function ask(
  { port, model }: ModelSubject,
  signal = new AbortController().signal,
  onEvent?: () => void,
): Promise<{ events: ModelEvent[]; reply: ModelReply }> {
  const events: ModelEvent[] = [];

  for await (const event of port.stream(requestTo(model), signal)) {
    events.push(event);
    onEvent?.();
  }

  const last = events.pop();
  assert.ok(last?.type === 'done', 'the stream must end with done');

  return { events, reply: last.reply };
}

function joined(items: readonly { type: string; text?: string }[], type: string): string {
  return items.map((item) => (item.type === type ? item.text : '')).join('');
}

export const modelContract: readonly ModelCase[] = [
  {
    name: 'streams thoughts and text that equal the whole reply',
    async run(subject) {
      subject.willSay([{ thought: 'Hm, ' }, { thought: 'so.' }, { text: 'Yes ' }, { text: '🙂' }]);

      const { events, reply } = await ask(subject);

      for (const items of [events, reply.blocks]) {
        assert.equal(joined(items, 'thought'), 'Hm, so.');
        assert.equal(joined(items, 'text'), 'Yes 🙂');
      }

      assert.equal(reply.blocks.map(({ type }) => type).join(), 'thought,text');
      assert.equal(reply.stop, 'end');
    },
  },
  {
    name: 'numbers calls from zero and streams the arguments of each',
    async run(subject) {
      const calls = [
        { name: 'look', args: { at: 'a "b"' } },
        { name: 'leap', args: { to: [1, 2] } },
      ];
      subject.willSay([{ text: 'Both.' }, ...calls.map((tool) => ({ tool }))]);

      const { events, reply } = await ask(subject);
      const blocks = reply.blocks.filter((block) => block.type === 'tool_call');
      assert.equal(blocks.length, calls.length);

      for (const [index, { name, args }] of calls.entries()) {
        const pieces = events.filter((event) => event.type === 'call' && event.index === index);

        assert.equal(blocks[index]?.name, name);
        assert.equal(blocks[index].arguments, JSON.stringify(args));
        assert.equal(joined(pieces, 'call'), JSON.stringify(args));
      }
    },
  },
  {
    name: 'ends an empty reply with no blocks',
    async run(subject) {
      subject.willSay([]);

      assert.equal((await ask(subject)).reply.blocks.length, 0);
    },
  },
  {
    name: 'stops a hanging reply on abort, and takes the next request',
    async run(subject) {
      const controller = new AbortController();
      subject.willSay([{ text: 'Wait' }, { hang: true }]);

      await assert.rejects(
        ask(subject, controller.signal, () => controller.abort()),
        { code: 'cancelled' },
      );

      subject.willSay([{ text: 'Again' }]);
      assert.equal(joined((await ask(subject)).events, 'text'), 'Again');
    },
  },
  {
    name: 'asks nothing once aborted',
    async run(subject) {
      await assert.rejects(ask(subject, AbortSignal.abort()), { code: 'cancelled' });
      assert.equal(subject.requestCount(), 0);
    },
  },
  {
    name: 'types a busy model as retryable, and does not retry',
    async run(subject) {
      subject.willBeBusy();

      await assert.rejects(ask(subject), { code: 'model_unavailable', retryable: true });
      assert.equal(subject.requestCount(), 1);
    },
  },
  {
    name: 'offers and describes its model, and refuses an unknown provider',
    async run({ port, model }) {
      const { signal } = new AbortController();

      assert.ok(port.choices().some(({ id }) => id === model));
      assert.deepEqual(await port.inspect(model, signal), port.describe(model));
      assert.ok(port.describe(model).contextWindow > 0);
      assert.throws(() => port.describe('nobody/model'), { code: 'configuration' });
      await assert.rejects(port.inspect('nobody/model', signal), { code: 'configuration' });
    },
  },
];
