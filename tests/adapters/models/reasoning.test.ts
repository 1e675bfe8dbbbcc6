import { describe, expect, test } from '@jest/globals';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import { chatDelta, type Reply, type Step } from '../../support/model-server.js';
import { servedModel, events, user, withResults } from './served-model.js';

const CALL = { tool: { name: 'look', args: {} } };
const END = chatDelta({}, 'stop');

/** The reply, and the body of the request that follows it. */
async function roundTrip(api: ProviderApi, script: Reply, name?: string) {
  const { ask, lastBody } = await servedModel(api, script, { name });
  const reply = await ask();
  await ask({ messages: [user('Hi.'), ...withResults(reply)] });

  return { reply, body: lastBody() };
}

describe('Chat Completions', () => {
  test.each([
    { reasoning_content: 'Hm.' },
    { reasoning: 'Hm.' },
    { reasoning: 'Hm.', reasoning_content: 'Hm.' },
    { reasoning: 'Hm.', reasoning_details: [{ type: 'reasoning.text', text: 'Hm.' }] },
    { content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hm.' }] }] },
  ])('shows %j once, as a thought', async (delta) => {
    const { ask, seen } = await servedModel('openai-chat', events(chatDelta(delta), END));
    await ask();

    expect(seen).toEqual([{ type: 'thought', text: 'Hm.' }]);
  });

  test.each([
    ['a later step', [[{ thought: 'A' }, CALL], [CALL], [{ thought: 'C' }, CALL]], 0],
    ['the first step', [[CALL], [{ thought: 'B' }, CALL], [CALL]], 1],
  ])('satisfies a server that demands reasoning when %s has none', async (_, steps, refusals) => {
    const { ask, server } = await servedModel('openai-chat');
    const messages = [user('Hi.')];

    server.script = ({ body, results }) =>
      body.messages.some((each: object) => 'tool_calls' in each && !('reasoning_content' in each))
        ? { status: 400, message: 'Missing `reasoning_content` field in the assistant message' }
        : ((steps[results.length] as Step[]) ?? [{ text: 'Done.' }]);

    for (let step = 0; step < 4; step += 1) messages.push(...withResults(await ask({ messages })));

    expect(server.requests).toHaveLength(4 + refusals);
  });

  test('sends no reasoning_content to a server that has not sent it', async () => {
    const script = events(chatDelta({ reasoning: 'Hm.' }), chatDelta({ content: 'So.' }), END);
    const { body } = await roundTrip('openai-chat', script);

    expect(body.messages[2]).toEqual({ role: 'assistant', content: 'So.' });
  });

  test('stops sending it to a server that sends it but refuses it', async () => {
    const { ask, server } = await servedModel('openai-chat');

    server.script = ({ body }) =>
      JSON.stringify(body).includes('reasoning_content')
        ? { status: 400, message: "property 'reasoning_content' is unsupported" }
        : [{ thought: 'Hm.' }, CALL];

    const messages = [user('Hi.'), ...withResults(await ask())];

    expect((await ask({ messages })).stop).toBe('end');
  });

  test('returns reasoning_details and extra_content whole and in order', async () => {
    const text = { type: 'reasoning.text', index: 0 };
    const secret = { type: 'reasoning.encrypted', data: 'xyz', index: 1 };
    const extra_content = { google: { thought_signature: 'sig' } };
    const details = [
      { ...text, text: 'H' },
      { ...text, text: 'm' },
      { ...text, signature: 's' },
    ];

    const { body } = await roundTrip(
      'openai-chat',
      events(
        ...[...details, secret].map((detail) => chatDelta({ reasoning_details: [detail] })),
        chatDelta({ tool_calls: [{ id: 'c', function: { name: 'look' }, extra_content }] }),
        END,
      ),
    );

    expect(body.messages[2].reasoning_details).toEqual([
      { ...text, text: 'Hm', signature: 's' },
      secret,
    ]);
    expect(body.messages[2].tool_calls[0].extra_content).toEqual(extra_content);
  });
});

test('Anthropic gets back signed and redacted thinking in order, but no unsigned', async () => {
  const start = (index: number, content_block: object) => ({
    ...{ type: 'content_block_start', index, content_block },
  });
  const delta = (index: number, delta: object) => ({ type: 'content_block_delta', index, delta });

  const { body } = await roundTrip(
    'anthropic',
    events(
      start(0, { type: 'thinking', thinking: '' }),
      delta(0, { thinking: 'Hm.' }),
      start(1, { type: 'redacted_thinking', data: 'xyz' }),
      delta(0, { signature: 'sig' }),
      start(2, { type: 'thinking', thinking: 'Unsigned.', signature: '' }),
      start(3, { type: 'tool_use', id: 'c', name: 'look' }),
      { type: 'message_stop' },
    ),
  );

  expect(body.messages[1].content).toEqual([
    { type: 'thinking', thinking: 'Hm.', signature: 'sig' },
    { type: 'redacted_thinking', data: 'xyz' },
    { type: 'tool_use', id: 'c', name: 'look', input: {} },
  ]);
});

test('Responses gets back encrypted reasoning and phases, but no dangling reasoning', async () => {
  const summary = [{ type: 'summary_text', text: 'Hm.' }];
  const reasoning = { type: 'reasoning', id: 'rs_1', summary, encrypted_content: 'xyz' };
  const message = { type: 'message', id: 'm', phase: 'commentary', content: [{ text: 'So.' }] };
  const items = [reasoning, message, { ...reasoning, id: 'rs_2' }];

  const { body } = await roundTrip(
    'openai-responses',
    events(...items.map((item) => ({ type: 'response.output_item.done', item })), {
      type: 'response.completed',
    }),
  );

  expect(body.input.slice(1)).toEqual([
    reasoning,
    expect.objectContaining({ role: 'assistant', phase: 'commentary' }),
  ]);
});

describe('Google', () => {
  const parts = (...list: object[]) =>
    events({ candidates: [{ content: { parts: list }, finishReason: 'STOP' }] });

  test('gets back each signature on its own part, and ids that it gave', async () => {
    const call = { functionCall: { id: 'g1', name: 'look', args: {} }, thoughtSignature: 'two' };
    const { body } = await roundTrip(
      'google',
      parts({ text: 'Hm.', thought: true }, { text: 'So.' }, { thoughtSignature: 'one' }, call),
    );

    expect(body.contents[1].parts).toEqual([{ text: 'So.', thoughtSignature: 'one' }, call]);
    expect(body.contents[2].parts[0].functionResponse.id).toBe('g1');
  });

  test('gets a stand-in on the first unsigned call, where the model demands one', async () => {
    const call = { functionCall: { name: 'look', args: {} } };
    const { body } = await roundTrip('google', parts(call, call), 'gemini-3.5-flash');

    expect(body.contents[1].parts).toEqual([
      { ...call, thoughtSignature: 'skip_thought_signature_validator' },
      call,
    ]);
    expect(body.contents[2].parts).toHaveLength(2);
  });
});

const LONG = 'x'.repeat(2000);

test.each([
  ['anthropic', { type: 'content_block_delta', delta: { signature: LONG } }],
  ['google', { candidates: [{ content: { parts: [{ thoughtSignature: LONG }] } }] }],
  ['openai-chat', chatDelta({ tool_calls: [{ function: { name: 'r' }, extra_content: LONG }] })],
  [
    'openai-responses',
    { type: 'response.output_item.done', item: { type: 'reasoning', encrypted_content: LONG } },
  ],
] as const)('signatures on %s count towards the bound of a reply', async (api, event) => {
  const { failure } = await servedModel(api, events(event), {
    limits: { modelReplyCharacters: 1000 },
  });

  expect((await failure()).message).toContain('without end');
});

test.each([
  ['ollama', 'Look first.'],
  ['local', undefined],
])('thinking that %s sent as `reasoning` returns there as %s', async (id, expected) => {
  const call = { id: 'c1', function: { name: 'read', arguments: '{}' } };
  const reply = events(
    chatDelta({ reasoning: 'Look first.' }),
    chatDelta({ tool_calls: [call] }, 'tool_calls'),
  );
  const { ask, lastBody } = await servedModel('openai-chat', reply, { provider: { id } });

  await ask({ messages: [user('Hi.'), ...withResults(await ask())] });

  expect(lastBody().messages[2].reasoning).toBe(expected);
});
