import { expect, test } from '@jest/globals';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import { events, IMAGE, servedModel } from './served-model.js';

const WITH_IMAGE = { messages: [{ role: 'user', content: [IMAGE] }] } as const;

/** Words that would each call for another remedy, were there no code. */
const MISLEADING =
  'The image, the signature and reasoning.summary use too many tokens; use max_completion_tokens';

async function refused(api: ProviderApi, status: number, error: object, headers = {}) {
  const raw = JSON.stringify({ error: { message: MISLEADING, ...error } });
  const { failure, server } = await servedModel(api, { status, raw, headers });

  return { failure: await failure(WITH_IMAGE), requests: server.requests.length };
}

const STOPPED = { type: 'invalid_request_error', code: 'misalignment_policy_violation' };
const SPENT = { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } };
const UPSTREAM = { metadata: { raw: JSON.stringify({ error: { code: 'cyber_policy' } }) } };

test.each([
  ['openai-responses', 403, STOPPED, 'safety_stop'],
  ['openai-chat', 403, STOPPED, 'safety_stop'],
  ['openai-responses', 400, { code: 'bio_policy' }, 'content_refused'],
  ['openai-chat', 500, { code: 'image_content_policy_violation' }, 'content_refused'],
  ['openai-chat', 502, UPSTREAM, 'content_refused'],
  ['openai-chat', 403, { metadata: { reasons: ['x'], flagged_input: 'y' } }, 'content_refused'],
  ['openai-chat', 403, { metadata: { limit_source: 'openrouter_key_limit' } }, 'model_rejected'],
  ['openai-chat', 403, { metadata: { error_type: 'permission_denied' } }, 'model_rejected'],
  ['openai-responses', 429, { code: 'project_spend_limit_exceeded' }, 'model_rejected'],
  ['anthropic', 429, SPENT, 'model_rejected'],
  ['anthropic', 403, { details: { error_code: 'organization_on_hold' } }, 'model_rejected'],
] as const)('%s: %d %j is final', async (api, status, error, code) => {
  const { failure, requests } = await refused(api, status, error);

  expect([failure.code, failure.retryable, requests]).toEqual([code, false, 1]);
  expect(failure.message).toContain(MISLEADING);
});

test.each([
  ['openai-responses', { type: 'response.failed', response: { error: STOPPED } }],
  ['openai-responses', { type: 'error', code: STOPPED.code, message: 'Stopped.' }],
  ['openai-chat', { error: STOPPED }],
  ['openai-chat', { choices: [{ error: STOPPED, finish_reason: 'error' }] }],
] as const)('%s: %j in the stream is a safety stop', async (api, event) => {
  const { failure } = await servedModel(api, events(event));

  expect(await failure()).toMatchObject({ code: 'safety_stop', retryable: false });
});

test.each([
  [400, { type: 'rate_limit_error' }, 'model_unavailable'],
  [529, { type: 'overloaded_error' }, 'model_unavailable'],
  [400, { code: 'context_length_exceeded' }, 'context_overflow'],
  [400, { code: 'invalid_encrypted_content' }, 'signature_rejected'],
  [400, { code: 'image_parse_error', message: 'Past the context limit' }, 'image_rejected'],
  [400, { details: [{ reason: 'API_KEY_INVALID' }] }, 'auth_required'],
  [429, { code: 'rate_limit_exceeded', message: 'free-models-per-day' }, 'model_rejected'],
])('the code in %d %j beats the wording', async (status, error, code) => {
  expect((await refused('anthropic', status, error)).failure.code).toBe(code);
});

test('a 402 is temporary only if it says so, and tells what is affordable', async () => {
  const busy = { metadata: { reason: 'in_flight_budget_exhausted' } };
  const short = { message: 'Needs more credits, or fewer max_tokens. You can only afford 30104.' };

  expect((await refused('openai-chat', 402, busy, { 'retry-after': '2' })).failure).toMatchObject({
    retryable: true,
    data: { retryAfterMs: 2000 },
  });
  expect((await refused('openai-chat', 402, short)).failure).toMatchObject({
    retryable: false,
    data: { affordableTokens: 30_104 },
  });
  expect((await refused('openai-chat', 402, {})).failure.retryable).toBe(false);
});

const claude = (stop_reason: string, stop_details?: object) => ({
  type: 'message_delta',
  delta: { stop_reason, stop_details },
});
const gemini = (finishReason: string, more = {}) => ({ candidates: [{ finishReason, ...more }] });
const chat = (finish_reason: string, native_finish_reason?: string) => ({
  choices: [{ finish_reason, native_finish_reason }],
});
const response = (type: string, response: object) => ({ type: `response.${type}`, response });
const declined = { type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] };
const refusal = (reason: string) => ({ stop: 'refusal', reason });
const FULL = { stop: 'length', isWindowFull: true };

test.each([
  ['anthropic', claude('refusal', { category: 'bio', explanation: 'No.' }), refusal('bio: No.')],
  ['anthropic', claude('model_context_window_exceeded'), FULL],
  ['anthropic', claude('pause_turn'), { stop: 'length' }],
  ['google', gemini('SPII', { finishMessage: 'Private.' }), refusal('SPII: Private.')],
  ['google', { promptFeedback: { blockReason: 'OTHER' }, ...gemini('STOP') }, refusal('OTHER')],
  ['google', gemini('CONTINUATION'), { stop: 'length' }],
  ['openai-chat', chat('error', 'PROHIBITED_CONTENT'), refusal('PROHIBITED_CONTENT')],
  ['openai-chat', chat('sensitive'), refusal('sensitive')],
  ['openai-chat', chat('model_length'), FULL],
  ['openai-responses', response('completed', { output: [declined] }), { stop: 'refusal' }],
  [
    'openai-responses',
    response('incomplete', { incomplete_details: { reason: 'content_filter' } }),
    refusal('content_filter'),
  ],
] as const)('%s: %j ends as %j', async (api, event, ending) => {
  expect(await (await servedModel(api, events(event))).ask()).toMatchObject(ending);
});

test.each([
  ['google', gemini('RECITATION'), 'model_rejected'],
  ['google', gemini('LANGUAGE'), 'model_rejected'],
  ['openai-chat', chat('content_filter', 'RECITATION'), 'model_rejected'],
  ['google', gemini('MALFORMED_FUNCTION_CALL', { finishMessage: MISLEADING }), 'model_unavailable'],
  ['anthropic', claude('schema_enforcement_failed'), 'model_unavailable'],
  ['openai-responses', { object: 'response', status: 'cancelled' }, 'model_unavailable'],
] as const)('%s: %j fails with %s, which keeps the turn', async (api, event, code) => {
  expect((await (await servedModel(api, events(event))).failure()).code).toBe(code);
});

test('an error that trails a refusal does not undo it', async () => {
  const { ask } = await servedModel('openai-chat', events(chat('content_filter'), { error: 'x' }));

  expect((await ask()).stop).toBe('refusal');
});

function piece(text: string, continuationToken?: string) {
  const content = { parts: [{ text }] };

  return events({
    ...gemini(continuationToken ? 'CONTINUATION' : 'STOP', { content, continuationToken }),
    usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10 },
  });
}

test('a continuation that breaks says what the reply has cost', async () => {
  const { failure, server } = await servedModel('google');
  server.script = ({ body }) =>
    body.continuationToken ? { status: 500, raw: '{}' } : piece('one', 'a');

  expect(await failure()).toMatchObject({
    retryable: true,
    charge: { usage: { input: 100, output: 10 } },
  });
});

test('a paused reply is continued with its token, and is one reply', async () => {
  const { ask, server } = await servedModel('google');
  server.script = ({ body }) => (body.continuationToken === 'a' ? piece('two') : piece('one', 'a'));

  expect(await ask()).toMatchObject({
    blocks: [{ text: 'one' }, { text: 'two' }],
    stop: 'end',
    usage: { input: 200, output: 20 },
    contextTokens: 120,
  });
  expect(server.requests[1].body).toEqual({ ...server.requests[0].body, continuationToken: 'a' });
});

test.each([
  ['the same token', () => 'a', 2],
  ['ever new tokens', (count: number) => `t${count}`, 16],
])('a reply that is paused with %s is cut off', async (_, token, requests) => {
  const { ask, server } = await servedModel('google');
  server.script = () => piece('more', token(server.requests.length));

  expect([(await ask()).stop, server.requests.length]).toEqual(['length', requests]);
});

test('a cancel ends a continuation', async () => {
  const { failure, server } = await servedModel('google');
  const controller = new AbortController();

  server.script = ({ body }) => {
    if (body.continuationToken) controller.abort();

    return piece('more', `t${server.requests.length}`);
  };

  await failure({}, controller.signal);
  expect(server.requests).toHaveLength(2);
});

test('a stream that Groq stops early is no whole reply', async () => {
  const last = { choices: [{ finish_reason: 'stop' }], x_groq: { error: 'over_capacity' } };
  const { failure } = await servedModel('openai-chat', events(last));

  expect(await failure()).toMatchObject({
    retryable: true,
    message: expect.stringContaining('over_capacity'),
  });
});
