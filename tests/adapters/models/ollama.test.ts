import { describe, expect, test } from '@jest/globals';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import { ndjson, type Reply } from '../../support/model-server.js';
import { IMAGE, modelsAt, servedModel, user, withResults } from './served-model.js';

const DONE = { done: true, done_reason: 'stop' };
const says = (content: string) => ({ message: { content } });
const refusal = (status: number, error: string) => ({ status, raw: JSON.stringify({ error }) });
const running = (context_length: number) => ({
  models: [{ name: 'coder:latest', context_length }],
});
const trained = (tokens: number) => ({
  model_info: { 'general.architecture': 'qwen3', 'qwen3.context_length': tokens },
});
const configured = (coder: object) => ({ provider: { id: 'ollama', models: { coder } } });

async function serving(api: ProviderApi, pages: object, options = {}, reply?: Reply) {
  const subject = await servedModel(api, reply, options);
  const serve = (path: string, page: unknown) => (subject.server.pages[subject.root + path] = page);

  for (const [path, page] of Object.entries(pages)) serve(path, page);

  return { ...subject, serve };
}

function ollama(shown: object = {}, options = {}, reply?: Reply) {
  const pages = {
    '/api/tags': { models: [{ name: 'coder:latest' }, { name: 'b:7b' }, { name: 'nomic-embed' }] },
    '/api/show': { ...trained(131_072), ...shown },
  };

  return serving('ollama', pages, { ...configured({}), ...options }, reply);
}

describe('the window that is asked for', () => {
  test.each([
    ['enough for an agent', {}, {}, 32_768],
    ["the model's maximum, if that is less", trained(8192), {}, 8192],
    ["the Modelfile's", { parameters: 'top_k    20\nnum_ctx    20000' }, {}, 20_000],
    ["not the Modelfile's, if that is too small", { parameters: 'num_ctx 4096' }, {}, 32_768],
    ["the variable's", {}, { environment: { OLLAMA_CONTEXT_LENGTH: '50000' } }, 50_000],
    ["a cloud model's maximum", { remote_host: 'https://cloud.example' }, {}, 131_072],
    ["the user's", { parameters: 'num_ctx 20000' }, configured({ contextWindow: 9000 }), 9000],
    ["the user's, up to the maximum", {}, configured({ contextWindow: 1e6 }), 131_072],
  ])('is %s, and Berth goes by it', async (_, shown, options, tokens) => {
    const { ask, lastBody, port, model } = await ollama(shown, options);
    await ask();

    expect(lastBody().options).toEqual({ num_ctx: tokens });
    expect(lastBody()).toMatchObject({ truncate: false, shift: false });
    expect(port.describe(model).contextWindow).toBe(tokens);
  });

  test.each([
    [4096, 32_768],
    [65_536, 65_536],
  ])('with %d loaded is %d, and stays so', async (loaded, tokens) => {
    const { ask, failure, serve, server } = await ollama();

    serve('/api/ps', running(loaded));
    await ask();
    serve('/api/ps', running(100_000));
    server.script = () => refusal(503, 'server busy');
    await failure();
    await failure();

    expect(server.requests.map(({ body }) => body.options.num_ctx)).toEqual(Array(3).fill(tokens));
    expect(server.otherRequests.filter((line) => line.endsWith('/api/show'))).toHaveLength(1);
  });
});

test.each([
  [['thinking'], {}, undefined, true],
  [['thinking'], {}, 'low', 'low'],
  [['thinking'], { reasoning: false }, undefined, false],
  [['tools'], { reasoning: true }, 'low', undefined],
  [[], {}, undefined, undefined],
])('with %j, %j and the effort %s, think is %s', async (capabilities, own, effort, think) => {
  const { ask, lastBody } = await ollama({ capabilities }, configured(own));
  await ask({ reasoningEffort: effort });

  expect(lastBody().think).toBe(think);
});

test('an image goes only to a model with vision, since Ollama would drop it silently', async () => {
  const messages = [{ role: 'user', content: [IMAGE] }] as const;
  const seeing = await ollama({ capabilities: ['vision'] });
  const blind = await ollama({ capabilities: ['tools'] });

  await seeing.ask({ messages });

  expect(seeing.lastBody().messages[1].images).toEqual([IMAGE.data]);
  expect((await blind.failure({ messages })).code).toBe('images_unsupported');
  expect(blind.server.requests).toEqual([]);
});

test('a reply that came over Chat Completions goes back in the native form', async () => {
  const { ask, lastBody } = await ollama();
  const blocks = [
    { type: 'thought', text: 'Hm.', opaque: { reasoning_content: true } },
    { type: 'tool_call', id: 'c', name: 'look', arguments: '{"at":1}' },
  ] as const;

  await ask({ messages: [user('Hi.'), ...withResults({ blocks })] });

  expect(lastBody().messages.slice(2)).toEqual([
    {
      ...{ role: 'assistant', content: '', thinking: 'Hm.' },
      tool_calls: [{ id: 'c', function: { index: 0, name: 'look', arguments: { at: 1 } } }],
    },
    { role: 'tool', tool_name: 'look', tool_call_id: 'c', content: 'result of look' },
  ]);
});

test('the picker has the pulled models', async () => {
  const { port } = await ollama();
  await port.discover();

  expect(port.choices().map(({ id }) => id)).toEqual(['ollama/coder', 'ollama/b:7b']);
});

test('the preset uses Chat Completions behind a proxy that passes on nothing else', async () => {
  const { ask, server, root } = await serving('ollama', {}, configured({}));
  await ask();

  expect(server.requests.map(({ path }) => path)).toEqual([`${root}/v1/chat/completions`]);
});

test('lines may be split anywhere, and the last needs no line break', async () => {
  const body = ndjson(says('hé'), says('🙂'), { ...DONE, done_reason: 'length' }).trimEnd();
  const raw = [...Buffer.from(body.replace('\n', '\r\n\n'))].map((byte) => Uint8Array.of(byte));
  const { ask } = await ollama({}, {}, { raw });

  expect(await ask()).toMatchObject({ blocks: [{ text: 'hé🙂' }], stop: 'length' });
});

test.each([
  ['a missing model', refusal(404, "model 'coder' not found"), false, /`ollama pull coder`/],
  [
    'too little memory',
    refusal(500, 'model requires more system memory (9 GiB) than is available (8 GiB)'),
    false,
    /9 GiB.*32768 tokens.*"contextWindow"/,
  ],
  ['a lack of tools', refusal(400, 'coder does not support tools'), false, /`ollama show`/],
  ['an error in the stream', { raw: ndjson(says('a'), { error: 'it died' }) }, true, /it died/],
  ['a broken line', { raw: `{"mess\n${ndjson(DONE)}` }, true, /broken event/],
  ['half a line', { raw: `${ndjson(says('a'))}{"done":tr` }, true, /closed before/],
  ['other JSON', { raw: '{"status":"up"}' }, false, /"up".*an Ollama server/],
])('%s is explained', async (_, reply, retryable, message) => {
  const { failure } = await ollama({}, {}, reply);

  expect(await failure()).toMatchObject({ retryable, message: expect.stringMatching(message) });
});

test('an overflow states the window that was asked for', async () => {
  const reply = refusal(400, 'the input length exceeds the context length');
  const { failure } = await ollama({}, {}, reply);

  expect(await failure()).toMatchObject({ code: 'context_overflow', data: { window: 32_768 } });
});

test('a server that is not running is explained', async () => {
  const { server, baseUrl } = await ollama();
  await server.close();

  expect((await modelsAt('ollama', baseUrl).failure()).message).toMatch(/reach.*`ollama serve`/);
});

describe('the remedy for a small window', () => {
  test.each([
    ['library', /OLLAMA_CONTEXT_LENGTH.*"api": "ollama"/],
    ['organization_owner', /LM Studio/],
    ['llamacpp', /-c 32768/],
    ['vllm', /--max-model-len/],
    ['someone', /server's context length/],
  ])('of a server whose models %s owns is %s', async (owned_by, remedy) => {
    const data = [{ id: 'coder', owned_by, max_model_len: 4096 }];
    const { inspect } = await serving('openai-chat', { '/v1/models': { data } });

    expect((await inspect()).windowRemedy).toMatch(remedy);
  });

  test("on Ollama's own API is the setting, or another model", async () => {
    const limited = await ollama({}, configured({ contextWindow: 4096 }));
    const small = await ollama(trained(4096));

    expect((await limited.inspect()).windowRemedy).toMatch(/Raise.*"contextWindow"/);
    expect((await small.inspect()).windowRemedy).toMatch(/Choose a model/);
  });
});
