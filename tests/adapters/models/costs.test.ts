import { describe, expect, test } from '@jest/globals';
import { usageEvent } from '../../../src/domain/model/usage.js';
import type { ProviderApi } from '../../../src/ports/configuration.js';
import type { Reply } from '../../support/model-server.js';
import { events, servedModel } from './served-model.js';

async function costOf(api: ProviderApi, name: string, reply: Reply, models = {}) {
  const { ask, port, model } = await servedModel(api, reply, { name, provider: { models } });

  return usageEvent(port.describe(model), await ask({ serviceTier: 'priority' })).costUsd;
}

const response = (input_tokens: number, service_tier?: string, cached_tokens = 0) =>
  events({
    type: 'response.completed',
    response: {
      service_tier,
      usage: { input_tokens, output_tokens: 1000, input_tokens_details: { cached_tokens } },
    },
  });

const chat = (usage: object, rest = {}) =>
  events({ choices: [{ delta: { content: 'Hi.' }, finish_reason: 'stop' }], usage, ...rest });

describe('the cost of a request', () => {
  test.each([
    [272_000, 'default', 0, 0.554],
    [400_000, undefined, 0, 1.615],
    [400_000, 'default', 300_000, 0.475],
    [100_000, 'priority', 0, 0.42],
    [100_000, 'flex', 0, 0.105],
    [400_000, 'priority', 0, 3.23],
    [100_000, 'constructor', 0, 0.21],
  ])('of %d tokens served on %s with %d cached is $%d', async (input, tier, cached, cost) => {
    const reply = response(input, tier, cached);

    expect(await costOf('openai-responses', 'gpt-6.2-sol', reply)).toBeCloseTo(cost, 6);
  });

  test('follows configured prices at any length', async () => {
    const models = { 'gpt-6.2-sol': { prices: { input: 1, output: 0 } } };

    expect(await costOf('openai-responses', 'gpt-6.2-sol', response(400_000), models)).toBe(0.4);
  });

  test.each([
    ['Groq', (usage: object) => ({ choices: [{ finish_reason: 'stop' }], x_groq: { usage } })],
    ['Moonshot', (usage: object) => ({ choices: [{ finish_reason: 'stop', usage }] })],
  ])('follows the usage where %s puts it', async (_, chunk) => {
    const reply = events(chunk({ prompt_tokens: 100_000 }));

    expect(await costOf('openai-chat', 'gpt-5.5', reply)).toBeCloseTo(0.5, 6);
  });

  test('follows the tier on Chat Completions', async () => {
    const reply = chat({ prompt_tokens: 100_000 }, { service_tier: 'priority' });

    expect(await costOf('openai-chat', 'gpt-5.5', reply)).toBeCloseTo(1.25, 6);
  });

  test.each([{ serviceTier: 'flex' }, { trafficType: 'ON_DEMAND_FLEX' }])(
    "follows Gemini's long context and %j",
    async (tier) => {
      const usageMetadata = { promptTokenCount: 300_000, ...tier };
      const reply = events({ candidates: [{ finishReason: 'STOP' }], usageMetadata });

      expect(await costOf('google', 'gemini-3.1-pro-preview', reply)).toBeCloseTo(0.6, 6);
    },
  );

  test('of a continued reply follows the size of its prompt, not the sum', async () => {
    const { ask, port, model, server } = await servedModel('google', undefined, {
      name: 'gemini-3.1-pro-preview',
    });
    const paused = { finishReason: 'CONTINUATION', continuationToken: 'a' };

    server.script = ({ body }) =>
      events({
        candidates: [body.continuationToken ? { finishReason: 'STOP' } : paused],
        usageMetadata: { promptTokenCount: 150_000 },
      });

    expect(usageEvent(port.describe(model), await ask()).costUsd).toBeCloseTo(0.6, 6);
  });

  test("counts Claude's cache writes at their price, and towards a long context", async () => {
    const usage = { input_tokens: 10_000, cache_creation_input_tokens: 200_000 };
    const reply = events({ type: 'message_start', message: { usage } }, { type: 'message_stop' });

    expect(await costOf('anthropic', 'claude-haiku-5-5', reply)).toBeCloseTo(0.13, 6);
  });

  test.each([
    [{ total_tokens: 3000 }, 0.014],
    [{ total_tokens: 3500 }, 0.017],
    [{ cached_tokens: 1000 }, 0.0125],
    [{ cost_in_usd_ticks: 5e9 }, 0.5],
  ])('counts reasoning once, and reads %j', async (rest, cost) => {
    const details = { reasoning_tokens: 500 };
    const usage = { prompt_tokens: 1000, completion_tokens: 2000, ...rest };
    const reply = chat({ ...usage, completion_tokens_details: details });

    expect(await costOf('openai-chat', 'grok-4.7', reply)).toBeCloseTo(cost, 6);
  });
});
