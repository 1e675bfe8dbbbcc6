import { expect, test } from '@jest/globals';
import { servedModel, events, IMAGE, KEY, modelsAt, user, withResults } from './served-model.js';

const WITH_IMAGE = { messages: [{ role: 'user', content: [IMAGE] }] } as const;

const refused = async (status: number, message: string, headers = {}, request = {}) =>
  (await servedModel('openai-chat', { status, message, headers })).failure(request);

test.each([
  ["This model's maximum context length is 30000 tokens.", 30_000],
  ['prompt is too long: 210000 tokens > 200000 maximum', 200_000],
  ['input length and `max_tokens` exceed context limit: 190000 + 64000 > 200000', 200_000],
  ['request (5217 tokens) exceeds the available context size (4096 tokens)', 4096],
  ['The input token count (9) exceeds the maximum number of tokens allowed (1048576).', 1_048_576],
  ["This model's maximum prompt length is 131,072 but the request has more", 131_072],
  ['Your input exceeds the context window of this model.', undefined],
  ['Please reduce the length of the messages or completion.', undefined],
  ['Range of input length should be [1, 129024]', 129_024],
  ['Input tokens exceed the configured limit of 272000 tokens.', 272_000],
  ['Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)', 7424],
  ['The prompt is greater than the context length (n_keep: 10247 >= n_ctx: 4096).', 4096],
  ['tokens in request more than max tokens allowed', undefined],
])('"%s" is an overflow', async (message, window) => {
  const failure = await refused(400, message, {}, WITH_IMAGE);

  expect([failure.code, failure.data?.window]).toEqual(['context_overflow', window]);
});

test.each([
  [500, 'image input is not supported - hint: provide the mmproj', 'images_unsupported'],
  [400, 'This model does not support images.', 'images_unsupported'],
  [400, 'unknown variant `image_url`, expected `text`', 'images_unsupported'],
  [404, 'No endpoints found that support image input', 'images_unsupported'],
  [400, 'Model only supports text input; received image_url', 'images_unsupported'],
  [400, 'image exceeds 5 MB maximum: 7340032 bytes > 5242880 bytes', 'image_rejected'],
  [400, 'Could not process image', 'image_rejected'],
  [413, 'Request Entity Too Large', 'image_rejected'],
  [400, 'Invalid `signature` in `thinking` block', 'signature_rejected'],
  [
    400,
    'Invalid `signature` in `thinking` block. The block is bound to a different conversation.',
    'signature_rejected',
  ],
  [400, 'The encrypted content for item rs_1 could not be verified.', 'signature_rejected'],
  [500, 'Failed to parse tool call arguments as JSON', 'request_rejected'],
  [429, 'insufficient_quota', 'model_rejected'],
  [400, 'Content Exists Risk', 'content_refused'],
  [403, 'Content violates usage guidelines', 'content_refused'],
  [400, 'Param Incorrect', 'request_rejected'],
  [403, 'model_not_found: the project has no access to it', 'model_rejected'],
  [400, 'API_KEY_INVALID', 'auth_required'],
  [429, 'Too many tokens, please wait.', 'model_unavailable'],
  [529, 'Overloaded', 'model_unavailable'],
])('%d "%s" is %s', async (status, message, code) => {
  const failure = await refused(status, message, {}, WITH_IMAGE);

  expect([failure.code, failure.retryable]).toEqual([code, code === 'model_unavailable']);
  expect(failure.message).toContain(message.replace(/\.$/, ''));
});

test.each([
  [400, 'library/gemma:latest does not support tools', 'needs tool calls'],
  [404, 'No endpoints found that support tool use.', 'needs tool calls'],
  [500, 'tools param requires --jinja flag', 'needs tool calls'],
  [403, 'Key limit exceeded (total limit).', 'spending limits'],
  [400, 'You have reached your specified API usage limits.', 'spending limits'],
  [402, 'This request requires more credits, or fewer max_tokens.', 'maxOutputTokens'],
  [429, 'GenerateRequestsPerDayPerProjectPerModel-FreeTier', "day's quota"],
  [403, 'unsupported_country_region_territory', 'this region'],
  [200, 'Unexpected endpoint or method. (POST /chat/completions)', 'base URL'],
])('%d "%s" is final, and says what helps', async (status, message, advice) => {
  expect(await refused(status, message, {}, WITH_IMAGE)).toMatchObject({
    code: 'model_rejected',
    message: expect.stringContaining(advice),
  });
});

test('a request without images is never blamed on one', async () => {
  expect((await refused(413, 'Too large')).code).toBe('context_overflow');
  expect((await refused(400, 'Bad tool "image"')).code).toBe('request_rejected');
});

test('a request that passes a rate limit by itself is an overflow, since no wait helps', async () => {
  const message = 'Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.';

  expect(await refused(429, message)).toMatchObject({
    code: 'context_overflow',
    data: { window: 30_000 },
  });
});

test("Mistral's demands on ids and on the order of roles are met", async () => {
  const { ask, server, lastBody } = await servedModel('openai-chat');
  const call = { type: 'tool_call', id: 'toolu_01', name: 'read', arguments: '{}' } as const;
  const objections = [
    'Tool call id was toolu_01 but must be a-z, A-Z, 0-9, with a length of 9.',
    "Unexpected role 'user' after role 'tool'",
  ];

  server.script = () => {
    const message = objections.shift();

    return message ? { status: 400, message } : [{ text: 'Hi.' }];
  };
  await ask({ messages: [user('Go.'), ...withResults({ blocks: [call] }), user('Stop.')] });

  expect(lastBody().messages.slice(2)).toMatchObject([
    { tool_calls: [{ id: 'call00000' }] },
    { tool_call_id: 'call00000' },
    { role: 'assistant' },
    { role: 'user' },
  ]);
});

test.each([
  [{ 'retry-after': '3' }, 'Slow down', 3000],
  [{ 'retry-after': '3', 'retry-after-ms': '250' }, 'Slow down', 250],
  [{ 'retry-after': 'Tue, 01 Jan 2030 00:00:07 GMT' }, 'Slow down', 7000],
  [{}, 'Please try again in 1.5s.', 1500],
  [{ 'retry-after': 'soon' }, 'Slow down', undefined],
])('%j with "%s" asks for a wait of %s ms', async (headers, message, ms) => {
  expect((await refused(429, message, headers)).data?.retryAfterMs).toBe(ms);
});

test('a refused key is named by its provider and source, never by itself', async () => {
  const { code, message } = await refused(401, `Incorrect key ${KEY}`);

  expect(code).toBe('auth_required');
  expect(message).toMatch(/^local .* LOCAL_KEY.*berth login/);
  expect(message).not.toContain(KEY);
});

test('an unknown model is named', async () => {
  expect((await refused(404, 'Not found')).message).toMatch(/model named "coder".*base URL/);
});

test('a redirect is reported and not followed', async () => {
  const { failure, server } = await servedModel('openai-chat');
  server.script = () => ({ status: 307, message: '', headers: { location: `${server.url}/new` } });

  expect((await failure()).message).toContain(`redirects to ${server.url}/new`);
  expect(server.otherRequests).toEqual([]);
});

test('an endless error page is cut short and not quoted', async () => {
  function* page() {
    for (;;) yield '<html>context length image '.repeat(100);
  }

  const { failure } = await servedModel('openai-chat', { status: 404, raw: page() });

  expect((await failure()).message).toMatch(/a web page \(status 404\)\. Check that the base URL/);
});

test('a key that was pasted badly is refused before anything is sent', async () => {
  const provider = { apiKey: 'sk-first\nsecond' };
  const { failure, server } = await servedModel('openai-chat', undefined, { provider });

  expect((await failure()).code).toBe('auth_required');
  expect(server.connections).toBe(0);
});

test('a base URL without a scheme is a mistake in the configuration', async () => {
  expect((await modelsAt('openai-chat', 'no-scheme/v1').failure()).code).toBe('configuration');
});

test.each([
  ['throttling_error', 'Too many tokens, please wait before trying again.', 'model_unavailable'],
  ['bio_policy', 'This request cannot be served.', 'content_refused'],
])('%s inside a stream is told apart without a status', async (code, message, expected) => {
  const { failure } = await servedModel(
    'openai-responses',
    events({ type: 'error', code, message }),
  );

  expect((await failure()).code).toBe(expected);
});
