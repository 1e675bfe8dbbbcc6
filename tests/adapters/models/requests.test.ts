import { describe, expect, test } from '@jest/globals';
import type { ModelMessage } from '../../../src/ports/model.js';
import { APIS, servedModel, IMAGE, KEY, user, withResults } from './served-model.js';

const TOOLS = [{ name: 'look', description: 'Looks.', parameters: { type: 'object' } }];
const CALL = { tool: { name: 'look', args: { at: 'a' } } };
const call = (id: string) => ({ type: 'tool_call', id, name: 'look', arguments: '{}' }) as const;
const count = (value: unknown, text: string) => JSON.stringify(value).split(text).length - 1;

describe.each(APIS)('a request on %s', (api) => {
  test('carries the key, the system prompt, tools and results, and reports usage', async () => {
    const { ask, server } = await servedModel(api, [CALL]);
    const reply = await ask({ tools: TOOLS });
    await ask({ tools: TOOLS, messages: [user('Hi.'), ...withResults(reply)] });

    const request = server.requests[1];
    const { authorization, 'x-api-key': anthropic, 'x-goog-api-key': google } = request.headers;

    expect(authorization ?? anthropic ?? google).toContain(KEY);
    expect(request).toMatchObject({ model: 'coder', toolNames: ['look'] });
    expect(request.text).toContain('Be brief.');
    expect(request.results).toEqual(['result of look']);
    expect(reply.usage).toEqual({ input: 1000, output: 10, cacheRead: 0, cacheWrite: 0 });
  });

  test("carries the user's image and a tool's, and keeps the results together", async () => {
    const { ask, lastBody } = await servedModel(api);
    const [assistant, first, second] = withResults({ blocks: [call('c1'), call('c2')] });
    const seeing = { ...first, content: [IMAGE] } as ModelMessage;

    await ask({ messages: [{ role: 'user', content: [IMAGE] }, assistant, seeing, second] });

    const json = JSON.stringify(lastBody());
    expect(count(lastBody(), IMAGE.data)).toBe(2);
    expect(json.lastIndexOf(IMAGE.data) > json.indexOf('result of look')).toBe(api !== 'anthropic');
  });

  test('extends the last one, apart from the cache markers', async () => {
    const { ask, server } = await servedModel(api, [{ thought: 'Hm.' }, { text: 'So.' }, CALL]);
    const messages = [user('One.')];

    for (let step = 0; step < 3; step += 1) messages.push(...withResults(await ask({ messages })));

    const histories = server.requests.map(({ body }) =>
      JSON.stringify(body.messages ?? body.input ?? body.contents, (key, value) =>
        key === 'cache_control' ? undefined : value,
      ).slice(0, -1),
    );

    expect(histories[1].startsWith(histories[0])).toBe(true);
    expect(histories[2].startsWith(histories[1])).toBe(true);
    expect(server.connections).toBe(1);
  });
});

describe('settings reach the request', () => {
  const settings = { reasoningEffort: 'high', serviceTier: 'flex', verbosity: 'low' };
  const effort = { reasoningEffort: 'medium' };

  test.each([
    [
      'openai-chat',
      'gpt-5',
      { ...settings, maxOutputTokens: 9 },
      { reasoning_effort: 'high', service_tier: 'flex', verbosity: 'low', max_tokens: 9 },
    ],
    [
      'openai-responses',
      'gpt-5',
      settings,
      {
        reasoning: { effort: 'high', summary: 'auto' },
        include: ['reasoning.encrypted_content'],
        service_tier: 'flex',
        text: { verbosity: 'low' },
        store: false,
        prompt_cache_key: 'k',
      },
    ],
    [
      'anthropic',
      'claude-opus-5-5',
      effort,
      { thinking: { type: 'adaptive' }, output_config: { effort: 'medium' }, max_tokens: 128_000 },
    ],
    [
      'anthropic',
      'claude-haiku-4-5',
      effort,
      { thinking: { type: 'enabled', budget_tokens: 8192 } },
    ],
    [
      'google',
      'gemini-3.5-flash',
      { ...effort, serviceTier: 'flex' },
      {
        generationConfig: { thinkingConfig: { includeThoughts: true, thinkingLevel: 'MEDIUM' } },
        serviceTier: 'flex',
      },
    ],
    [
      'google',
      'gemini-2.5-pro',
      effort,
      { generationConfig: { thinkingConfig: { thinkingBudget: 8192 } } },
    ],
  ] as const)('on %s for %s', async (api, name, request, expected) => {
    const { ask, lastBody } = await servedModel(api, undefined, { name });
    await ask(request);

    expect(lastBody()).toMatchObject(expected);
  });

  test('OpenRouter gets its own form of effort, and is asked to cache for Claude', async () => {
    const options = { name: 'anthropic/claude-sonnet-5.5', provider: { id: 'openrouter' } };
    const { ask, lastBody } = await servedModel('openai-chat', undefined, options);
    await ask(effort);

    expect(lastBody()).toMatchObject({
      model: 'anthropic/claude-sonnet-5.5',
      reasoning: { effort: 'medium' },
      session_id: 'k',
      cache_control: { type: 'ephemeral' },
    });
  });

  test('an unknown Chat server gets only standard fields', async () => {
    const { ask, lastBody } = await servedModel('openai-chat');
    await ask();

    expect(Object.keys(lastBody())).toEqual(['model', 'stream', 'stream_options', 'messages']);
  });
});

describe('Anthropic', () => {
  test.each([
    ['claude-sonnet-4-5@20250929', undefined, 64_000],
    ['claude-haiku-4-5-20251001-v1:0', undefined, 64_000],
    ['claude-opus-4-1-thinking', undefined, 32_000],
    ['claude-opus-4-20250514', undefined, 32_000],
    ['claude-opus-4-8-fast', 'adaptive', 64_000],
  ])('knows %s under the name that a gateway gives it', async (name, thinking, maxTokens) => {
    const { ask, lastBody } = await servedModel('anthropic', undefined, { name });
    await ask();

    expect([lastBody().thinking?.type, lastBody().max_tokens]).toEqual([thinking, maxTokens]);
  });

  test.each([
    [false, true],
    [true, undefined],
  ])('streams long arguments only at its own address', async (isSelfHosted, isEager) => {
    const options = { name: 'claude-sonnet-5-5', provider: { isSelfHosted } };
    const { ask, lastBody } = await servedModel('anthropic', undefined, options);
    await ask({ tools: TOOLS });

    expect(lastBody().tools[0].eager_input_streaming).toBe(isEager);
  });

  test('gets cache markers on the system prompt and the last two user turns', async () => {
    const { ask, lastBody } = await servedModel('anthropic');
    const steps = ['c1', 'c2', 'c3'].flatMap((id) => withResults({ blocks: [call(id)] }));
    await ask({ messages: [user('Hi.'), ...steps, user('More.')] });

    const marked = lastBody().messages.map((turn: object) => count(turn, 'cache_control'));

    expect(marked).toEqual([0, 0, 0, 0, 1, 0, 1]);
    expect(lastBody().system[0].cache_control).toEqual({ type: 'ephemeral' });
  });

  test('gets no blank text, and no budget after calls that lost their thinking', async () => {
    const { ask, lastBody } = await servedModel('anthropic', undefined, {
      name: 'claude-haiku-4-5',
    });
    const step = withResults({ blocks: [{ type: 'text', text: '\n' }, call('c1')] });
    await ask({ messages: [user('Hi.'), ...step], reasoningEffort: 'high' });

    expect(lastBody().messages[1].content).toEqual([expect.objectContaining({ type: 'tool_use' })]);
    expect(lastBody().thinking).toBeUndefined();
  });
});

test.each([
  ['openai-chat', '"stream_options"', 'Unknown parameter: stream_options'],
  ['openai-chat', '"max_tokens"', "'max_tokens' is not supported. Use 'max_completion_tokens'."],
  ['openai-chat', '"content":"One."', 'Conversation roles must alternate user/assistant'],
  ['openai-responses', '"summary"', 'You must be verified to generate reasoning summaries.'],
] as const)('a %s server that refuses %s is sent it only once', async (api, field, message) => {
  const { ask, server } = await servedModel(api, undefined, { name: 'gpt-5' });
  const request = { maxOutputTokens: 9, messages: [user('One.'), user('Two.')] };
  server.script = ({ body }) => (count(body, field) ? { status: 400, message } : [{ text: 'ok' }]);

  await ask(request);
  await ask(request);

  expect(server.requests.map(({ body }) => count(body, field))).toEqual([1, 0, 0]);
});

test('requests that are refused for the same field at once are both sent again', async () => {
  const { ask, server } = await servedModel('openai-chat');
  const message = 'Unknown parameter: stream_options';
  server.script = ({ body }) => (body.stream_options ? { status: 400, message } : [{ text: 'ok' }]);

  expect(await Promise.all([ask(), ask()])).toMatchObject([{ stop: 'end' }, { stop: 'end' }]);
});

describe('a model that takes tools only on Responses', () => {
  const message = 'Function tools are not supported here. To use them, use /v1/responses.';

  test.each([
    [400, message],
    [404, 'This model is only supported in v1/responses and not in v1/chat/completions.'],
  ])('is asked there from then on, after a %d', async (status, message) => {
    const { ask, server } = await servedModel('openai-chat');
    server.script = ({ body }) => (body.messages ? { status, message } : [CALL]);

    await ask({ tools: TOOLS });

    expect((await ask({ tools: TOOLS })).blocks).toMatchObject([{ name: 'look' }]);
    expect(server.requests.map(({ body }) => 'input' in body)).toEqual([false, true, true]);
  });

  test('fails with the first reason at a gateway that lacks that API', async () => {
    const { ask, failure, server } = await servedModel('openai-chat');

    server.script = ({ body }) => {
      if (body.input) return { status: 404, message: 'No such page' };

      return body.tools ? { status: 400, message } : [{ text: 'ok' }];
    };

    expect((await failure({ tools: TOOLS })).message).toContain('Function tools');
    expect((await ask()).stop).toBe('end');
  });
});

test('a Responses server that looks reasoning up by its id gets it without', async () => {
  const { ask, server, lastBody } = await servedModel('openai-responses');
  const opaque = { id: 'rs_1', summary: [], encrypted_content: 'xyz' };
  const step = withResults({ blocks: [{ type: 'thought', text: '', opaque }, call('c1')] });
  const message = "Item with id 'rs_1' not found. Items are not persisted when `store` is false.";
  server.script = ({ body }) => (count(body, 'rs_1') ? { status: 404, message } : [{ text: 'ok' }]);

  await ask({ messages: [user('Hi.'), ...step] });

  expect(lastBody().input[1]).toEqual({ type: 'reasoning', summary: [], encrypted_content: 'xyz' });
});

test.each([
  "JSON schema conversion failed: Pattern must start with '^' and end with '$'",
  'Failed to initialize samplers: failed to parse grammar',
])('after "%s" the schemas lose their constraints, and no argument', async (message) => {
  const { ask, server, lastBody } = await servedModel('openai-chat');
  const pattern = { anyOf: [{ type: 'string', pattern: '\\S', maxLength: 65_536 }] };
  const parameters = { type: 'object', properties: { pattern }, required: ['pattern'] };
  server.script = ({ body }) =>
    count(body, 'maxLength') ? { status: 400, message } : [{ text: 'ok' }];

  await ask({ tools: [{ name: 'find', description: 'Finds.', parameters }] });

  expect(lastBody().tools[0].function.parameters).toEqual({
    ...parameters,
    properties: { pattern: { anyOf: [{ type: 'string' }] } },
  });
});
