import { describe, expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import type { ModelRequest } from '../../../src/ports/model.js';
import { createCore } from '../../support/core.js';
import { isSummary, ModelSteps, overflow, PNG, textIn } from '../../support/model-steps.js';

const rejected = new Failure('request_rejected', 'Param incorrect.');

function withImageAndSignature(isRefused: (request: ModelRequest) => boolean) {
  return new ModelSteps((request) => (isRefused(request) ? rejected : 'Hi.'))
    .say([PNG])
    .reply([{ type: 'text', text: 'A dot.', opaque: 'signed' }])
    .say('Go.');
}

describe('a refusal that names no cause', () => {
  test.each([
    ['images', PNG.data, 'signed'],
    ['earlier thinking', 'signed', PNG.data],
  ])('is met by leaving out %s, if that helps', async (what, culprit, innocent) => {
    const steps = withImageAndSignature((request) => textIn(request).includes(culprit));
    await steps.run();

    expect(steps.notices).toEqual([`Going on without ${what}: Param incorrect.`]);
    expect(textIn(steps.request)).not.toContain(culprit);
    expect(textIn(steps.request)).toContain(innocent);
  });

  test('costs the history nothing if nothing helps', async () => {
    const steps = withImageAndSignature(() => true);
    const before = steps.request;

    await expect(steps.run()).rejects.toBe(rejected);
    expect([steps.model.requests.length, steps.request]).toEqual([3, before]);
  });

  test('is not retried when there is nothing to leave out', async () => {
    const steps = new ModelSteps(() => rejected).say('Go.');

    await expect(steps.run()).rejects.toBe(rejected);
    expect(steps.model.requests).toHaveLength(1);
  });
});

test('a turn that a content filter refused is not sent again', async () => {
  const core = createCore();
  const chat = await core.open();
  core.model.script = ['Fine.', new Failure('content_refused', 'Flagged.'), 'Fine.'];

  for (const prompt of ['First.', 'Second.', 'Third.']) await chat.prompt(prompt);

  expect(textIn(core.model.requests[2]).match(/First|Second|Third/g)).toEqual(['First', 'Third']);
});

describe("a local server's window", () => {
  function serving(steps: ModelSteps, contextWindow: number) {
    steps.model.inspect = async (id) => ({ ...steps.model.describe(id), contextWindow });
  }

  test('is asked for before a large first request', async () => {
    const steps = new ModelSteps(() => 'Hi.').say('word'.repeat(20_000)).answer('Yes.').say('Go.');
    serving(steps, 16_000);
    await steps.run();

    expect(isSummary(steps.model.requests[0])).toBe(true);
  });

  test('is asked for again after an overflow', async () => {
    const steps = new ModelSteps(['Hi.', overflow(), 'The gist.', 'Hi.']);
    serving(steps, 64_000);
    await steps.say('word'.repeat(5000)).run();
    serving(steps, 16_000);
    await steps.say('Go.').run();

    expect(steps.stored('usage_reported').at(-1)?.context?.window).toBe(16_000);
  });
});
