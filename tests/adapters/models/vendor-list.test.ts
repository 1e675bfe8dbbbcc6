import { describe, expect, test } from '@jest/globals';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import { modelsAt, servedModel, until } from './served-model.js';

const DAY_MS = 24 * 60 * 60_000;
const NAME = 'deepseek/deepseek-v4-pro';
const CATALOGUED = 1_048_576;
const listing = (context_length: number) => ({ data: [{ id: NAME, context_length }] });

async function vendor(page: unknown, { id = 'openrouter', name = NAME, kept = '' } = {}) {
  const api: ProviderApi = id === 'anthropic' || id === 'google' ? id : 'openai-chat';
  const files = { text: kept };
  const lists = {
    read: async () => files.text,
    write: async (_name: string, text: string) => void (files.text = text),
  };
  const provider = { id, isSelfHosted: false };
  const subject = await servedModel(api, undefined, { name, provider, lists });
  const query = { anthropic: '?limit=1000', google: '?pageSize=1000' }[id] ?? '';
  const serve = (next: unknown) => {
    for (const end of ['', query]) subject.server.pages[`${subject.root}/v1/models${end}`] = next;
  };
  const use = () => subject.ask().then(() => subject.inspect());

  serve(page);

  return { ...subject, files, serve, use, provider };
}

describe("a vendor's list of models", () => {
  test('is asked for only with a request, and once for all sessions', async () => {
    const { port, inspect, use, server, baseUrl, provider } = await vendor(listing(5000));

    await port.discover();
    expect((await inspect()).contextWindow).toBe(CATALOGUED);
    expect(server.connections).toBe(0);
    expect((await use()).contextWindow).toBe(5000);

    const later = modelsAt('openai-chat', baseUrl, { name: NAME, provider });
    await later.ask();

    expect((await later.inspect()).contextWindow).toBe(5000);
    expect(server.otherRequests).toHaveLength(1);
  });

  test('is kept for other processes for a day, and stands if it cannot be renewed', async () => {
    const first = await vendor(listing(5000));
    await first.use();

    const { use, clock, server, serve } = await vendor({}, { kept: first.files.text });
    expect((await use()).contextWindow).toBe(5000);
    expect(server.otherRequests).toHaveLength(0);

    await clock.advance(DAY_MS);
    expect((await use()).contextWindow).toBe(5000);

    serve(listing(7000));
    await clock.advance(DAY_MS);
    expect((await use()).contextWindow).toBe(7000);
  });

  test.each(['junk', `0\n"${NAME}" {"contextWindow":-1}\n`, `0\n"${NAME}" {"cont`])(
    'is not taken from a cache that holds %j',
    async (kept) => {
      expect((await (await vendor({}, { kept })).use()).contextWindow).toBe(CATALOGUED);
    },
  );

  test('is waited for only a moment, and counts once it has come', async () => {
    const { ask, inspect, server, clock, port, model } = await vendor({});
    const [answer] = server.http.listeners('request');
    let finish: (() => void) | undefined;

    server.http.removeAllListeners('request').on('request', (request, response) => {
      if (request.method === 'POST') answer(request, response);
      else finish = () => response.end(JSON.stringify(listing(5000)));
    });

    await ask();
    await until(() => finish);
    const waiting = inspect();
    await new Promise(setImmediate);
    await clock.advance(200);
    expect((await waiting).contextWindow).toBe(CATALOGUED);

    finish!();
    await until(() => port.describe(model).contextWindow === 5000);
  });

  test("gives OpenRouter's abilities and prices", async () => {
    const overrides = [
      { min_prompt_tokens: 50_000, prompt: '0.000006' },
      { utc_start: 100, utc_end: 400, prompt: '0.1' },
    ];
    const entry = {
      ...{ id: NAME, context_length: 90_000, top_provider: { max_completion_tokens: 9000 } },
      architecture: { input_modalities: ['text', 'image'] },
      reasoning: { supported_efforts: ['high', 'low', null] },
      pricing: { prompt: '0.000003', completion: '0.000015', overrides },
    };

    expect(await (await vendor({ data: [entry] })).use()).toMatchObject({
      ...{ contextWindow: 90_000, maxOutputTokens: 9000, images: true },
      reasoningEfforts: ['low', 'high'],
      prices: { input: 3, output: 15, cacheRead: 3 },
      longContextPrices: [{ above: 50_000, prices: { input: 6, output: 15 } }],
    });
  });

  test('gives a router no price', async () => {
    const data = [{ id: 'a/router', pricing: { prompt: '-1', completion: '-1' } }];

    expect((await (await vendor({ data }, { name: 'a/router' })).use()).prices).toBeUndefined();
  });

  const effort = { supported: true, low: { supported: true }, max: { supported: false } };
  const claude = { id: 'new', max_input_tokens: 9e4, max_tokens: 9000 };
  const mistral = { id: 'new', max_context_length: 9e4 };

  test.each([
    [
      'anthropic',
      { data: [{ ...claude, capabilities: { effort, image_input: { supported: false } } }] },
      { maxOutputTokens: 9000, images: false, reasoningEfforts: ['low'] },
    ],
    [
      'google',
      { models: [{ name: 'models/new', inputTokenLimit: 9e4, outputTokenLimit: 9000 }] },
      { maxOutputTokens: 9000 },
    ],
    [
      'mistral',
      { data: [{ ...mistral, capabilities: { completion_chat: true, vision: false } }] },
      { images: false },
    ],
  ])('is read in the form of %s', async (id, page, facts) => {
    const { use } = await vendor(page, { id, name: 'new' });

    expect(await use()).toMatchObject({ contextWindow: 90_000, ...facts });
  });
});
