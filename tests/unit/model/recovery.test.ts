import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import { ModelSteps, overflow, PNG, textIn, unavailable } from '../../support/model-steps.js';

describe('a passing failure', () => {
  test('is retried with growing, visible waits, then reported', async () => {
    const steps = new ModelSteps(() => unavailable()).say('Go.');
    const result = steps.run();
    await steps.clock.advance(14_999);
    expect(steps.model.requests).toHaveLength(4);

    await steps.clock.advance(1);
    await expect(result).rejects.toThrow('busy');
    expect(steps.notices).toEqual(
      [1, 2, 4, 8].map((s, i) => `Retrying in ${s} s (${i + 1} of 4): The provider is busy.`),
    );
  });

  test('waits as long as the provider asks, and can be cancelled meanwhile', async () => {
    const steps = new ModelSteps([unavailable(30_000), 'Through.']).say('Go.');
    const result = steps.run();
    await steps.clock.advance(29_000);
    steps.controller.abort();

    await expect(result).rejects.toMatchObject({ code: 'cancelled' });
    expect([steps.model.requests.length, steps.clock.pendingTimers]).toEqual([1, 0]);
  });

  test('is reported at once if the provider asks for hours', async () => {
    await expect(new ModelSteps([unavailable(7_200_000)]).say('Go.').run()).rejects.toThrow(
      /7200 s/,
    );
  });

  test('is left to the caller while it is in charge of retries', async () => {
    const result = new ModelSteps([unavailable()]).say('Go.').run({ mayRetry: () => false });

    await expect(result).rejects.toMatchObject({ retryable: true });
  });

  test('keeps shown text as an interrupted message, and asks the same again', async () => {
    const steps = new ModelSteps([[{ text: 'Half' }, { fail: unavailable() }], 'Whole.']).say(
      'Go.',
    );
    const result = steps.run();
    await steps.clock.advance(1000);
    await result;

    const [broken, whole] = steps.stored('assistant_message');
    expect([broken?.interrupted, whole?.interrupted]).toEqual([true, undefined]);
    expect(broken?.messageId).not.toBe(whole?.messageId);
    expect(steps.model.requests[1]).toEqual(steps.model.requests[0]);
    expect(textIn(steps.say('Next.').request)).not.toContain('Half');
  });
});

test('a refused key is not retried', async () => {
  const steps = new ModelSteps([new Failure('auth_required', 'Bad key.')]).say('Go.');

  await expect(steps.run()).rejects.toMatchObject({ code: 'auth_required' });
  expect(steps.model.requests).toHaveLength(1);
});

describe('images', () => {
  const hasImage = (steps: ModelSteps) => textIn(steps.model.requests.at(-1)).includes(PNG.data);

  test.each([{ images: false }, { maxImageBytes: 5 }])(
    'that the model cannot take become notes, and the user is told once: %o',
    async (info) => {
      const steps = new ModelSteps(() => 'Hi.', info);
      await steps.say([PNG]).run();
      await steps.say('More.').run();

      expect(hasImage(steps)).toBe(false);
      expect(textIn(steps.request)).toContain('An image was left out');
      expect(steps.notices).toHaveLength(1);
    },
  );

  test.each([
    ['images_unsupported', false],
    ['image_rejected', true],
  ])('that fail as %s are not sent again; later ones: %s', async (code, sendsLater) => {
    const steps = new ModelSteps([new Failure(code, 'No.'), 'Hi.', 'Hi.']);
    await steps.say([PNG]).run();
    expect([hasImage(steps), steps.notices.length]).toEqual([false, 1]);

    await steps.say([PNG]).run();
    expect(hasImage(steps)).toBe(sendsLater);
  });

  test('that make the body too large are left out, and no window is inferred', async () => {
    const steps = new ModelSteps([overflow(), 'Hi.']);
    await steps.say([{ ...PNG, data: 'A'.repeat(2_000_000) }]).run();

    expect(steps.stored('model_limit_learned')).toMatchObject([{ limit: 'stored_images' }]);
    expect(steps.stored('compaction_finished')).toEqual([]);
  });
});

test('a refused signature is retried once, without the thinking', async () => {
  const steps = new ModelSteps(() => new Failure('signature_rejected', 'Bad signature.')).say(
    'Go.',
  );
  steps.reply([
    { type: 'thought', text: 'Hm', opaque: 'signed' },
    { type: 'text', text: 'Hi.' },
  ]);

  await expect(steps.say('Next.').run()).rejects.toThrow('Bad signature.');
  expect(steps.model.requests.map((r) => textIn(r).includes('signed'))).toEqual([true, false]);
});

describe('an empty reply', () => {
  const markup = [{ thought: 'I will read it. <tool_call>{"name":"read_file"}</tool_call>' }];

  test('is asked for again, with the reason', async () => {
    const steps = new ModelSteps([markup, 'Answer.']).say('Go.');

    expect((await steps.run()).text).toBe('Answer.');
    expect(textIn(steps.model.requests[1])).toContain('inside your reasoning');
  });

  test('that keeps coming is explained', async () => {
    await expect(new ModelSteps(() => []).say('Go.').run()).rejects.toThrow(/empty reply/);
    await expect(new ModelSteps(() => markup).say('Go.').run()).rejects.toThrow(/chat template/);
  });

  test('is not what an answer that quotes call markup is', async () => {
    const text = 'Write <tool_call>{}</tool_call>';

    expect(await new ModelSteps([text]).say('Go.').run()).toEqual({ calls: [], stop: 'end', text });
  });
});
