import { setImmediate as tick } from 'node:timers/promises';
import { describe, expect, jest, test } from '@jest/globals';
import { ReplyBuilder } from '../../../src/adapters/models/reply-builder.js';
import { ResponsesReader } from '../../../src/adapters/models/wires/responses.js';
import { chatDelta, sse } from '../../support/model-server.js';
import { APIS, servedModel, events } from './served-model.js';

const HELLO = chatDelta({ content: 'héllo 🙂' });
const END = chatDelta({}, 'stop');
const [A, B] = ['{"f":"a"}', '{"f":"b"}'];

function* forever<T>(value: T) {
  for (;;) yield value;
}

describe('assembling tool calls', () => {
  const part = (marks: object, name?: string, args?: unknown) => ({
    ...marks,
    function: { name, arguments: args },
  });
  const [first, second] = [{ index: 0 }, { index: 1 }];
  const [one, two] = [
    { index: 0, id: '1' },
    { index: 0, id: '2' },
  ];
  const both = [`r${A}`, `r${B}`];

  test.each([
    ['a shared index', [part(one, 'r', A), part(two, 'r', B)], both],
    ['no ids', [part(first, 'r', A), part(second, 'r', B)], both],
    ['no index', [part({ id: '1' }, 'r'), part({}, '', A), part({ id: '2' }, 'r', B)], both],
    ['neither', [part({}, 'r'), part({}, '', A), part({}, 'r'), part({}, '', B)], both],
    ['a reused id', [part(one, 'r', A), part({ ...one, ...second }, 'r', B)], both],
    ['interleaving', [part(one, 'r'), part(two, 'r'), part(one, '', A), part(two, '', B)], both],
    ['a late name', [part(one, undefined, A), part(first, 'r')], [`r${A}`]],
    ['a name in pieces', [part(one, 're'), part(first, 'ad', A)], [`read${A}`]],
    ['a repeated name', [part(one, 'r', '{"f":'), part(one, 'r', '{}}')], ['r{"f":{}}']],
    ['an id for each piece', [part(one, 'r', '{"f":'), part(two, '', '"a"}')], [`r${A}`]],
    ['a repeated call', [part(one, 'r', A), part(one, 'r', A)], [`r${A}`]],
    ['an object as arguments', [part(one, 'r', { f: 'a' })], [`r${A}`]],
    [
      'a placeholder',
      [part(one, 'r', '{}'), part(first, '', '{"f"'), part(first, '', ':"a"}')],
      [`r${A}`],
    ],
    ['a placeholder and a repeated name', [part(one, 'r', {}), part(one, 'r', A)], [`r${A}`]],
    ['a call after an empty one', [part({}, 'r', '{}'), part({}, 'r', A)], ['r{}', `r${A}`]],
    ['no arguments', [part(one, 'r', '')], ['r{}']],
  ])('copes with %s', async (_, parts, expected) => {
    const deltas = parts.map((each) => chatDelta({ tool_calls: [each] }));
    const { blocks } = await (await servedModel('openai-chat', events(...deltas, END))).ask();

    expect(blocks.map((call) => call.type === 'tool_call' && call.name + call.arguments)).toEqual(
      expected,
    );
  });

  test.each([
    ['inside a string', '{"f":"\\"}'],
    ['after broken arguments', '{f}'],
  ])('does not parse the arguments again for each named {...} %s', async (_, start) => {
    const pieces = [start, ...Array<string>(200).fill('{x}')];
    const deltas = pieces.map((text) => chatDelta({ tool_calls: [part(first, 'r', text)] }));
    const model = await servedModel('openai-chat', events(...deltas, END));
    const parse = jest.spyOn(JSON, 'parse');

    const { blocks } = await model.ask();
    const parses = parse.mock.calls.filter(([text]) => text.startsWith(start)).length;
    parse.mockRestore();

    expect(blocks).toMatchObject([{ arguments: pieces.join('') }]);
    expect(parses).toBeLessThan(3);
  });

  test.each([
    [{}, true],
    [{ tool_calls: [part(one, 'r', A)] }, undefined],
  ])('tells whether a stop for calls after %j lacks one', async (delta, lacksCall) => {
    const reply = events(HELLO, chatDelta({}, 'tool_calls'), chatDelta(delta));

    expect((await (await servedModel('openai-chat', reply)).ask()).lacksCall).toBe(lacksCall);
  });

  test('leaves arguments that the limit cut as they are', async () => {
    const cut = chatDelta({ tool_calls: [part(one, 'r', '{"f":"hal')] }, 'length');

    expect(await (await servedModel('openai-chat', events(cut))).ask()).toMatchObject({
      stop: 'length',
      blocks: [{ arguments: '{"f":"hal' }],
    });
  });

  test('merges the many small pieces of a large argument', async () => {
    const piece = sse(chatDelta({ tool_calls: [part(first, undefined, 'x'.repeat(50))] }));
    const raw = sse(chatDelta({ tool_calls: [part(one, 'r')] })) + piece.repeat(20_000) + sse(END);
    const { ask, seen } = await servedModel('openai-chat', { raw });

    expect((await ask()).blocks).toMatchObject([{ arguments: 'x'.repeat(1_000_000) }]);
    expect(seen.length).toBeLessThan(2000);
  });

  test('follows Responses items that have no index and no id', async () => {
    const item = { type: 'function_call', call_id: 'c', name: 'r', arguments: '' };
    const { ask } = await servedModel(
      'openai-responses',
      events(
        { type: 'response.output_item.added', item },
        { type: 'response.function_call_arguments.delta', item_id: 'c', delta: '{"f"' },
        { type: 'response.output_item.done', item: { ...item, arguments: A } },
        { type: 'response.completed' },
      ),
    );

    expect((await ask()).blocks).toEqual([{ type: 'tool_call', id: 'c', name: 'r', arguments: A }]);
  });

  test.each([
    ['other text', { content: [{ text: 'Bye' }] }, 'Bye'],
    ['cleared text', { content: [{ text: '' }] }, undefined],
    ['trimmed text', { content: [{ text: 'Hello' }] }, ' Hello '],
    ['no content', { content: [] }, ' Hello '],
  ])('settles a streamed Responses message that ends with %s', async (_, item, text) => {
    const { ask } = await servedModel(
      'openai-responses',
      events(
        { type: 'response.output_text.delta', delta: ' Hello ' },
        { type: 'response.output_item.done', item: { type: 'message', ...item } },
        { type: 'response.completed' },
      ),
    );

    expect((await ask()).blocks).toEqual(text ? [{ type: 'text', text }] : []);
  });

  test('takes the arguments of a finished Responses call over those that were streamed', async () => {
    const item = { type: 'function_call', call_id: 'c', name: 'r' };
    const { ask } = await servedModel(
      'openai-responses',
      events(
        { type: 'response.output_item.added', item },
        { type: 'response.function_call_arguments.delta', item_id: 'c', delta: A },
        { type: 'response.output_item.done', item: { ...item, arguments: B } },
        { type: 'response.completed' },
      ),
    );

    expect((await ask()).blocks).toMatchObject([{ arguments: B }]);
  });

  test('keeps many Responses items apart without searching the earlier ones', () => {
    const reply = new ReplyBuilder();
    const reader = new ResponsesReader(reply);
    const texts = Array.from({ length: 50 }, (_, index) => `Text ${index}.`);
    const walks = (['values', 'entries', 'forEach'] as const).map((walk) =>
      jest.spyOn(Map.prototype, walk),
    );

    // The first item is never announced, so only its deltas come before its end.
    reader.read({ type: 'response.output_text.delta', delta: 'Text' });

    for (const text of texts) {
      const item = { type: 'message', id: text, content: [{ text }] };
      reader.read({ type: 'response.output_item.done', item });
    }

    const walked = walks.flatMap((walk) => walk.mock.calls).length;
    for (const walk of walks) walk.mockRestore();

    expect(reply.build('end').blocks).toEqual(texts.map((text) => ({ type: 'text', text })));
    expect(walked).toBe(0);
  });
});

describe('framing', () => {
  async function* byteByByte(text: string) {
    for (const byte of Buffer.from(text)) yield await tick(Uint8Array.of(byte));
  }

  const whole = { choices: [{ message: { content: 'héllo 🙂' }, finish_reason: 'stop' }] };

  test.each([
    ['no [DONE]', sse(HELLO, END)],
    ['no finish reason', sse(HELLO, '[DONE]')],
    ['no last blank line', sse(HELLO, END).trimEnd()],
    [
      'CRLF, a BOM and comments',
      `\ufeff: hi\n\n${sse(HELLO, 'ping', END)}`.replaceAll('\n', '\r\n'),
    ],
    ['one byte at a time', byteByByte(sse(HELLO, END))],
    ['one JSON value', JSON.stringify(whole)],
  ])('reads a reply with %s', async (_, raw) => {
    const { ask } = await servedModel('openai-chat', { raw });

    expect(await ask()).toEqual({ stop: 'end', blocks: [{ type: 'text', text: 'héllo 🙂' }] });
  });

  test.each([
    { error: { message: 'busy' } },
    { error: 'busy' },
    '"busy"',
    { choices: [], error: { message: 'busy', code: 502 } },
    { type: 'error', error: { type: 'overloaded_error', message: 'busy' } },
  ])('gives the text before %j, then fails', async (error) => {
    const { failure, seen } = await servedModel('openai-chat', events(HELLO, error, END));

    expect(await failure()).toMatchObject({
      retryable: true,
      message: expect.stringMatching(/busy/),
    });
    expect(seen).toEqual([{ type: 'text', text: 'héllo 🙂' }]);
  });

  test('lines that belong to no event are passed over, but not without end', async () => {
    const amid = (lines: number) => ({ raw: sse(HELLO) + 'ping\n'.repeat(lines) + sse(END) });
    const bearable = await servedModel('openai-chat', amid(10_000));

    expect(await bearable.ask()).toMatchObject({ blocks: [{ text: 'héllo 🙂' }] });

    const flooded = await servedModel('openai-chat', amid(10_001));

    expect((await flooded.failure()).message).toMatch(/broken event/);
  });

  test.each(APIS)('a stream on %s that is cut after a call fails', async (api) => {
    const { failure } = await servedModel(api, [{ tool: { name: 'r', args: {} } }, { cut: true }]);

    expect(await failure()).toMatchObject({ code: 'model_unavailable', retryable: true });
  });

  test.each([
    ['just ends', sse(HELLO), true, /closed before/],
    ['is empty', '', true, /closed before/],
    ['has a broken event', sse(HELLO, '{"choi', END), true, /broken event/],
    ['is a web page', '<!DOCTYPE html><p>Welcome', false, /web page.*base URL/],
    ['is endless plain text', forever('hello there '), false, /hello there.*base URL/],
    ['is other JSON', '{"status":"up"}', false, /"up".*base URL/],
    ['never ends', forever(sse(chatDelta({ content: 'x'.repeat(999) }))), false, /without end/],
    ['is one endless event', forever(`data: ${'x'.repeat(999)}`), false, /without end/],
    ['is endless noise', forever(sse({}).repeat(99)), false, /without end/],
  ])('a body that %s fails', async (_, raw, retryable, message) => {
    const limits = { modelReplyCharacters: 10_000 };
    const { failure, server } = await servedModel('openai-chat', { raw }, { limits });

    expect(await failure()).toMatchObject({ retryable, message: expect.stringMatching(message) });
    await server.requests[0].closed;
  });
});

describe('endings', () => {
  const candidate = (finishReason: string) => ({ candidates: [{ finishReason }] });
  const stopped = (stop_reason: string) => ({ type: 'message_delta', delta: { stop_reason } });
  const incomplete = { incomplete_details: { reason: 'max_output_tokens' } };

  test.each([
    ['openai-chat', chatDelta({}, 'content_filter'), 'refusal'],
    ['anthropic', stopped('max_tokens'), 'length'],
    ['anthropic', stopped('refusal'), 'refusal'],
    ['openai-responses', { type: 'response.incomplete', response: incomplete }, 'length'],
    ['google', candidate('MAX_TOKENS'), 'length'],
    ['google', { promptFeedback: { blockReason: 'SAFETY' } }, 'refusal'],
  ] as const)('%s: %j is %s', async (api, event, stop) => {
    expect((await (await servedModel(api, events(event))).ask()).stop).toBe(stop);
  });

  test.each([
    ['openai-chat', chatDelta({}, 'error')],
    ['openai-responses', { type: 'response.failed', response: { error: { message: 'busy' } } }],
    ['google', candidate('MALFORMED_FUNCTION_CALL')],
  ] as const)('%s: %j can be retried', async (api, event) => {
    expect((await (await servedModel(api, events(event))).failure()).retryable).toBe(true);
  });

  const cached = { cached_tokens: 70 };
  const chat = { prompt_tokens: 100, completion_tokens: 5, prompt_tokens_details: cached };
  const responses = { input_tokens: 100, output_tokens: 5, input_tokens_details: cached };
  const anthropic = { input_tokens: 30, output_tokens: 5, cache_read_input_tokens: 70 };
  const google = { promptTokenCount: 100, thoughtsTokenCount: 5, cachedContentTokenCount: 70 };

  test.each([
    ['openai-chat', { ...END, usage: chat }],
    ['openai-responses', { type: 'response.completed', response: { usage: responses } }],
    ['anthropic', { ...stopped('end_turn'), usage: anthropic }],
    ['google', { ...candidate('STOP'), usageMetadata: google }],
  ] as const)('%s counts cached tokens apart from the input', async (api, event) => {
    const { usage } = await (await servedModel(api, events(event))).ask();

    const thinking = api === 'google' && { thought: 5 };

    expect(usage).toEqual({ input: 30, output: 5, cacheRead: 70, cacheWrite: 0, ...thinking });
  });
});

test('plain words in a stream are an error only if it ends on them', async () => {
  const answer = await servedModel('openai-chat', events(HELLO, 'ping', END, 'ping'));
  expect((await answer.ask()).stop).toBe('end');

  for (const ending of [[], ['[DONE]']]) {
    const { failure } = await servedModel('openai-chat', events(HELLO, 'busy', ...ending));

    expect(await failure()).toMatchObject({
      retryable: true,
      message: expect.stringContaining('busy'),
    });
  }
});

test('a cost that the server states is passed on', async () => {
  const usage = { prompt_tokens: 9, completion_tokens: 1, cost: 0.25 };
  const { ask } = await servedModel('openai-chat', events(HELLO, END, { choices: [], usage }));

  expect((await ask()).costUsd).toBe(0.25);
});

test('JSON that is nested without end is a typed failure', async () => {
  const deep = `{"error":${'['.repeat(30_000)}${']'.repeat(30_000)}}`;

  for (const [reply, code] of [
    [events(deep), 'model_unavailable'],
    [{ raw: deep, status: 400 }, 'request_rejected'],
  ] as const) {
    expect(await (await servedModel('openai-chat', reply)).failure()).toMatchObject({ code });
  }
});
