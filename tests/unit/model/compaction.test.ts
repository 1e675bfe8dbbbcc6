import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import { isSummary, ModelSteps, overflow, textIn } from '../../support/model-steps.js';

const filler = (tokens: number) => 'word'.repeat(tokens);
const answering = (request: ModelRequest) => (isSummary(request) ? 'The gist.' : 'Answer.');

/** A server that refuses every body above this size, summaries included. */
const refusingAbove = (bytes: number, window?: number) => (request: ModelRequest) =>
  JSON.stringify(request).length > bytes ? overflow(window) : answering(request);

function withHistory(steps: ModelSteps, turns: number) {
  for (let turn = 0; turn < turns; turn += 1) {
    steps.say(`Request ${turn}. ${filler(1000)}`).answer(`Reply ${turn}.`);
  }

  return steps;
}

describe('a nearly full window', () => {
  test('is compacted between steps, keeping the request and whole recent calls', async () => {
    const read = [{ tool: { name: 'read_file', args: {} } }];
    const steps = new ModelSteps((request) => (isSummary(request) ? 'The gist.' : read), {
      contextWindow: 32_000,
    }).say('Audit every file.');

    for (let step = 0; step < 30; step += 1) {
      const [call] = (await steps.run()).calls;
      const sent = textIn(steps.model.requests.at(-1));

      expect(sent.length / 4).toBeLessThan(32_000);
      expect(sent.match(/Audit every file/g)).toHaveLength(1);
      expect(sent).not.toContain('no result');
      if (step > 0) expect(sent).toContain(`File ${step - 1}.`);

      steps.finish(call!.callId, `File ${step}. ${filler(5000)}`);
    }

    expect(textIn(steps.request)).toContain('The gist.');
    expect(steps.stored('compaction_finished').length).toBeLessThan(10);
  });

  test("is noticed from the server's count, however short the text looks", async () => {
    const steps = withHistory(new ModelSteps(answering, { contextWindow: 32_000 }), 8);
    const context = { used: 30_000, window: 32_000 };
    await steps
      .store({ type: 'usage_reported', model: 'scripted/model', context })
      .say('Go.')
      .run();

    expect(steps.announced('compaction_started')).toHaveLength(1);
    expect(steps.stored('compaction_finished')).toMatchObject([{ status: 'completed' }]);
  });

  test.each([[new Failure('model_rejected', 'No.')], ['']])(
    'is left as it was if the summary fails, which is not tried at every step: %o',
    async (failure) => {
      const script = (request: ModelRequest) => (isSummary(request) ? failure : 'Answer.');
      const steps = withHistory(new ModelSteps(script, { contextWindow: 32_000 }), 28).say('Go.');
      const { messages } = steps.request;
      await steps.run();
      expect(steps.model.requests.at(-1)?.messages).toEqual(messages);

      await steps.say('Again.').run();
      expect(steps.stored('compaction_finished')).toMatchObject([{ status: 'failed' }]);
    },
  );

  test('can be cancelled while it is summarised', async () => {
    const steps = withHistory(new ModelSteps([[{ hang: true }]], { contextWindow: 8000 }), 8);
    const result = steps.say('Go.').run();
    await steps.clock.settle();
    steps.controller.abort();

    await expect(result).rejects.toMatchObject({ code: 'cancelled' });
    expect(steps.stored('compaction_finished')).toMatchObject([{ status: 'cancelled' }]);
  });

  test('leaves the reply only the room that there is', async () => {
    const steps = new ModelSteps(answering, { contextWindow: 64_000, maxOutputTokens: 32_000 });
    await steps.say('Short.').run();
    await steps.say(filler(40_000)).run();

    expect(steps.model.requests[0]?.maxOutputTokens).toBeUndefined();
    expect(steps.model.requests[1]?.maxOutputTokens).toBeLessThan(24_000);
  });
});

describe('an overflow', () => {
  test.each([undefined, 30_000, 100_000])(
    'of three times the window is mended, also when the window is stated as %s',
    async (window) => {
      const steps = withHistory(new ModelSteps(refusingAbove(120_000, window)), 90);

      expect((await steps.say('The latest wish.').run()).text).toBe('Answer.');
      expect(textIn(steps.model.requests.at(-1))).toMatch(/The gist.*The latest wish/);
      expect(steps.model.requests.length).toBeLessThan(16);
    },
  );

  test('teaches the window, so that the next compaction comes in time', async () => {
    const steps = withHistory(new ModelSteps(refusingAbove(120_000, 30_000)), 31);
    for (let turn = 0; turn < 40; turn += 1) await steps.say(filler(1000)).run();

    const refused = steps.model.requests.filter((r) => JSON.stringify(r).length > 120_000);
    expect(refused).toHaveLength(1);
    expect(steps.stored('usage_reported').at(-1)?.context?.window).toBe(30_000);
  });

  test('by one huge prompt refuses it, rather than act on a part, and spoils nothing', async () => {
    const steps = new ModelSteps(refusingAbove(40_000));

    await expect(steps.say(`Start ${filler(500_000)} finish.`).run()).rejects.toThrow(
      /prompt is too long .* Put long text in a file/,
    );
    await steps.recorder.record([
      { type: 'turn_ended', turnId: 'turn', outcome: { stopReason: 'cancelled' } },
    ]);

    expect(steps.model.requests).toHaveLength(1);
    expect((await steps.say('Next.').run()).text).toBe('Answer.');
  });

  test('by one huge result is mended', async () => {
    const steps = new ModelSteps(refusingAbove(20_000)).say('Read it.').call('c');
    await steps.finish('c', filler(12_000)).run();

    expect(textIn(steps.model.requests.at(-1))).toMatch(/The gist.*Read it/);
  });

  test('that nothing can mend says what to do, and the next prompt works once it is done', async () => {
    const steps = withHistory(new ModelSteps(() => overflow()), 3).say('Go.');
    const { messages } = steps.request;
    await expect(steps.run()).rejects.toThrow(/Raise the server's context window/);
    expect(steps.request.messages).toEqual(messages);

    steps.model.script = answering;
    expect((await steps.say('Again.').run()).text).toBe('Answer.');
  });

  test('is forgotten once the server takes more', async () => {
    const usage = { input: 9000, output: 10, cacheRead: 0, cacheWrite: 0 };
    const steps = new ModelSteps(() => [{ text: 'Hi.' }, { usage }]);
    steps.store({
      type: 'model_limit_learned',
      model: 'scripted/model',
      limit: 'window',
      tokens: 8192,
    });
    await steps.say('One.').run();
    await steps.say('Two.').run();

    expect(steps.stored('usage_reported').at(-1)?.context?.window).toBe(128_000);
  });
});
