import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { featuredModels } from '../../../src/adapters/models/catalogue/catalogue.js';
import { familyOf } from '../../../src/adapters/models/catalogue/families.js';
import { tableOf } from '../../../src/adapters/models/catalogue/table.js';
import { HOSTED_PRESETS } from '../../../src/domain/setup/presets.js';
import { servedModel, modelsAt, until } from './served-model.js';

const UNUSED = 'http://unused.test/v1';
const vendor = (id: string, rest = {}) =>
  modelsAt('openai-chat', UNUSED, { provider: { id, isSelfHosted: false, ...rest } }).port;

describe('the catalogue', () => {
  test.each(HOSTED_PRESETS)('has well-formed rows for $id, and its default first', (preset) => {
    const { id, defaultModel } = preset;
    const row = /^[^\sA-Z.]+ \d+ (\d+|-) (i?b?|-) ([a-z,]+|-)( \d+(,[\d.]+){4})*$/;
    const rows = tableOf(id).trim().split('\n');

    expect(rows.filter((each) => !row.test(each))).toEqual([]);
    expect(featuredModels(id)[0]).toBe(defaultModel);

    for (const name of featuredModels(id)) {
      expect(vendor(id).describe(`${id}/${name}`).prices?.input).toBeGreaterThan(0);
    }
  });

  test('was made from the pinned version', () => {
    const sourceIn = (path: string) => /pi-ai@[\d.]+/.exec(readFileSync(path, 'utf8'))![0];

    expect(sourceIn('src/adapters/models/catalogue/table.ts')).toBe(
      sourceIn('scripts/catalogue.js'),
    );
  });

  const ARN = 'arn:aws:bedrock:us-east-1:123456789012:inference-profile';

  test.each([
    ['anthropic/claude-haiku-4-5-20251001', 200_000, 1],
    ['anthropic/claude-sonnet-4-20250514', 200_000, undefined],
    ['anthropic/claude-haiku-5-5', 1_000_000, 0.1],
    ['openai/gpt-4o-2024-08-06', 128_000, 2.5],
    ['openai/gpt-4', 8192, undefined],
    ['openai/gpt-5', 272_000, 1.25],
    ['openai/gpt-5.5-pro-2026-04-23', 272_000, 30],
    ['google/gemini-3.1-pro', 1_048_576, 2],
    ['gateway/anthropic/claude-sonnet-4.6', 1_000_000, 3],
    ['aws/global.anthropic.claude-sonnet-4-5-20250929-v1:0', 200_000, 3],
    ['aws/us.anthropic.claude-sonnet-4-5-20250929-v1:0', 200_000, 3.3],
    ['aws/anthropic.claude-opus-4-6-v1', 1_000_000, 5.5],
    [`aws/${ARN}/eu.anthropic.claude-sonnet-5-5`, 1_000_000, 2.2],
    ['bedrock/us.openai.gpt-6.1-sol', 272_000, 2.2],
    ['vertex/claude-opus-4-5@20251101', 200_000, 5],
    ['azure/GPT-41-mini', 1_047_576, 0.4],
    ['azure/gpt-35-turbo', 16_385, undefined],
    ['openrouter/openai/gpt-6.2-sol', 272_000, 2],
    ['openrouter/deepseek/deepseek-v4-pro:nitro', 1_048_576, 0.74374],
    ['openrouter/deepseek/deepseek-v4-pro:free', 1_048_576, 0],
    ['openrouter/openrouter/auto', 2_000_000, undefined],
    ['together/moonshotai/Kimi-K3', 1_048_576, 3],
    ['deepseek/deepseek-v4-pro', 1_000_000, 1.32],
    ['deepseek/deepseek-v4-flash', 1_000_000, 0.3],
    // Newer than the data.
    ['anthropic/claude-sonnet-99', 1_000_000, undefined],
    ['aws/us.anthropic.claude-ballad-7-v1:0', 1_000_000, undefined],
    ['zai/glm-9.1', 1_000_000, undefined],
    // Anyone may host these, with any window.
    ['mine/deepseek-v4-pro', 128_000, undefined],
    ['lmstudio/openai/gpt-oss-20b', 128_000, undefined],
    ['lmstudio/gpt-4o', 128_000, undefined],
  ])('gives %s a window of %d and an input price of %s', (id, window, price) => {
    const { contextWindow, prices } = vendor(id.split('/')[0]).describe(id);

    expect([contextWindow, prices?.input]).toEqual([window, price]);
  });

  test('knows a provider by its address, whatever it is called', () => {
    const port = vendor('work', { baseUrl: 'https://api.groq.com/openai/v1' });

    expect(port.describe('work/openai/gpt-oss-120b').prices?.input).toBe(0.33);
  });

  test('gives a newer model the output limit, efforts and thinking of its line', () => {
    expect(familyOf('claude-haiku-7')).toMatchObject({
      ...{ maxOutputTokens: 128_000, thinksByBudget: false },
      efforts: ['low', 'medium', 'high', 'xhigh', 'max'],
    });
    expect(familyOf('claude-haiku-4-5@20251001').thinksByBudget).toBe(true);
  });

  test.each([
    'deepseek/deepseek-v4-pro',
    'openrouter/deepseek/deepseek-v4-pro',
    'mine/deepseek-ai/DeepSeek-V4-Pro',
  ])('says that %s takes no images', (id) => {
    expect(vendor(id.split('/')[0]).describe(id).images).toBe(false);
  });

  test("uses all of a GPT's window if the configuration says so", () => {
    const models = { 'gpt-6.2-sol': { contextWindow: 922_000 } };

    expect(vendor('openai', { models }).describe('openai/gpt-6.2-sol').contextWindow).toBe(922_000);
  });

  test('takes an unknown model to have 128,000 tokens, vision and no settings', () => {
    expect(vendor('local').describe('local/new')).toMatchObject({
      ...{ contextWindow: 128_000, images: true },
      ...{ reasoningEfforts: [], serviceTiers: [], verbosities: [] },
    });
  });

  test('takes prices from the configuration, with cached tokens priced as input', () => {
    const models = { coder: { prices: { input: 2, output: 8, cacheRead: 0 } } };

    expect(vendor('local', { models }).describe('local/coder').prices).toEqual({
      input: 2,
      output: 8,
      cacheRead: 0,
      cacheWrite: 2,
    });
  });

  test("offers Anthropic's tiers on its own API only", () => {
    const tiersOn = (api: 'anthropic' | 'openai-chat') =>
      vendor('local', { api }).describe('local/claude-opus-4-7').serviceTiers;

    expect([tiersOn('anthropic'), tiersOn('openai-chat')]).toEqual([['auto', 'standard_only'], []]);
  });

  test("offers Gemini's tiers on its own API only", () => {
    const tiersOn = (api: 'google' | 'openai-chat') =>
      vendor('local', { api }).describe('local/gemini-3.8-flash').serviceTiers;

    expect([tiersOn('google'), tiersOn('openai-chat')]).toEqual([['flex', 'priority'], []]);
  });

  test.each([
    ['gpt-5', 'minimal low medium high'],
    ['gpt-5.5', 'none low medium high xhigh'],
    ['gpt-5.6-luna', 'none low medium high xhigh max'],
    ['gpt-6-astra', 'low medium high xhigh max'],
    ['gemini-3.8-flash', 'low medium high'],
    ['deepseek-flash', 'low high max'],
  ])('gives %s the efforts %s', (name, efforts) => {
    expect(vendor('local').describe(`local/${name}`).reasoningEfforts.join(' ')).toBe(efforts);
  });

  test('yields to the configuration', () => {
    const models = { 'gpt-4o': { contextWindow: 9000, images: false, reasoning: true } };

    expect(vendor('openai', { models }).describe('openai/gpt-4o')).toMatchObject({
      contextWindow: 9000,
      images: false,
      reasoningEfforts: ['low', 'medium', 'high'],
    });
  });

  test("offers a vendor's newest models only once it has a key", () => {
    const keyless = vendor('anthropic', { apiKey: undefined, needsKey: true });

    expect(
      vendor('anthropic')
        .choices()
        .map(({ id }) => id),
    ).toContainEqual(expect.stringMatching(/^anthropic\/claude-opus/));
    expect(keyless.choices().map(({ id }) => id)).toEqual(['builtin/offline']);
    expect(() => keyless.describe('anthropic/any')).toThrow(/LOCAL_KEY.*berth login/);
  });
});

describe('asking a server', () => {
  async function serving(pages: Record<string, unknown>, options = {}) {
    const subject = await servedModel('openai-chat', undefined, options);
    const serve = (path: string, page: unknown) =>
      (subject.server.pages[subject.root + path] = page);

    for (const [path, page] of Object.entries(pages)) serve(path, page);

    return { ...subject, serve };
  }

  test('happens once for all sessions, and fills the picker', async () => {
    const data = [{ id: 'coder', max_model_len: 9000 }, { id: 'other' }, { id: 'text-embedding' }];
    const { inspect, server, baseUrl } = await serving({ '/v1/models': { data } });
    const later = modelsAt('openai-chat', baseUrl);

    await Promise.all([inspect(), inspect()]);
    await later.port.discover();

    expect((await later.inspect()).contextWindow).toBe(9000);
    expect(later.port.choices().map(({ id }) => id)).toEqual(['local/coder', 'local/other']);
    expect(server.otherRequests).toHaveLength(1);
  });

  test.each([
    ['local', ['local/coder']],
    ['ollama', ['ollama/coder', 'ollama/other']],
  ])('with models in the configuration of %s, the picker stays %j', async (id, expected) => {
    const provider = { id, models: { coder: {} } };
    const pages = { '/v1/models': { data: [{ id: 'other' }] } };
    const { port, inspect } = await serving(pages, { provider });
    const picker = () => port.choices().map((choice) => choice.id);

    await port.discover();
    expect(picker()).toEqual(expected);

    await inspect();
    expect(picker()).toEqual(expected);
  });

  test("fills the picker of a server of the user's own that is named like a vendor", async () => {
    const pages = { '/v1/models': { data: [{ id: 'other' }] } };
    const { port, inspect } = await serving(pages, { provider: { id: 'mistral' } });

    await inspect();
    await port.discover();

    expect(port.choices().map(({ id }) => id)).toContain('mistral/other');
  });

  test("gives llama.cpp's running window and vision, under any name", async () => {
    const meta = { n_ctx: 4096, n_ctx_train: 99_999 };
    const { inspect } = await serving({
      '/v1/models': { data: [{ id: 'tiny.gguf', owned_by: 'llamacpp', meta }] },
      '/props': { modalities: { vision: false } },
    });

    expect(await inspect()).toMatchObject({ contextWindow: 4096, images: false });
  });

  test.each(['llamacpp', 'vllm', 'library'])(
    'gives no hosted price to a model owned by %s',
    async (owner) => {
      const data = [{ id: 'gpt-4o', owned_by: owner }];
      const { inspect } = await serving({ '/v1/models': { data } });

      expect((await inspect('local/gpt-4o')).prices).toBeUndefined();
    },
  );

  test("gives Ollama's window once the model is loaded", async () => {
    const { inspect, serve } = await serving({
      '/v1/models': { data: [{ id: 'coder:latest', owned_by: 'library' }] },
    });

    expect((await inspect()).contextWindow).toBe(128_000);
    serve('/api/ps', { models: [{ name: 'coder:latest', context_length: 4096 }] });

    expect((await inspect()).contextWindow).toBe(4096);
    expect((await inspect('local/coder:latest')).contextWindow).toBe(4096);
  });

  test("gives LM Studio's loaded window", async () => {
    const model = {
      id: 'coder',
      type: 'llm',
      max_context_length: 9e4,
      loaded_context_length: 4096,
    };
    const { inspect } = await serving(
      { '/api/v0/models': { data: [model] } },
      { provider: { id: 'lmstudio' } },
    );

    expect(await inspect()).toMatchObject({ contextWindow: 4096, images: false });
  });

  test('happens again after the server has failed', async () => {
    const listing = (context_length: number) => ({ data: [{ id: 'coder', context_length }] });
    const { inspect, failure, serve, server } = await serving({ '/v1/models': listing(4096) });

    await inspect();
    server.script = () => ({ status: 503, message: 'Restarting' });
    await failure();
    serve('/v1/models', listing(8192));

    expect((await inspect()).contextWindow).toBe(8192);
  });

  test('neither fails nor waits twice when the server hangs', async () => {
    const { inspect, clock, server } = await serving({});
    server.http.removeAllListeners('request');

    const first = inspect();
    await until(() => server.connections);
    await clock.advance(2000);

    expect((await first).contextWindow).toBe(128_000);
    expect(await inspect()).toEqual(await first);
  });

  test('never happens for a vendor whose list gives no windows', async () => {
    const { inspect, server } = await serving({}, { provider: { isSelfHosted: false } });
    await inspect();

    expect(server.connections).toBe(0);
  });
});
