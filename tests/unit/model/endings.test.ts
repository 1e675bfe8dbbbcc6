import { expect, test } from '@jest/globals';
import { Failure } from '../../../src/domain/base/failure.js';
import type { ModelReply } from '../../../src/ports/model.js';
import { ChargedFailure } from '../../../src/domain/model/usage.js';
import { btwCommand } from '../../../src/domain/session/commands/btw.js';
import { isSummary, ModelSteps, textIn } from '../../support/model-steps.js';

/** Adds what only a provider's reply holds to the first `times` replies that are no summary. */
function ending(steps: ModelSteps, rest: Partial<ModelReply>, times = 1) {
  const stream = steps.model.stream.bind(steps.model);
  let left = times;

  steps.model.stream = async function* (request, signal) {
    for await (const event of stream(request, signal)) {
      const isChanged = event.type === 'done' && !isSummary(request) && left-- > 0;

      yield isChanged ? { ...event, reply: { ...event.reply, ...rest } } : event;
    }
  };

  return steps;
}

const FULL = { stop: 'length', isWindowFull: true } as const;
const usage = { input: 50_000, output: 100, cacheRead: 0, cacheWrite: 0 };

test("a refusal's reason is shown", async () => {
  const steps = ending(new ModelSteps(['']), { stop: 'refusal', reason: 'cyber: No.' }).say('Go.');

  expect((await steps.run()).stop).toBe('refusal');
  expect(steps.notices).toEqual(['scripted/model refused to answer: cyber: No.']);
});

test('a reply that fills the window goes on after a compaction', async () => {
  const steps = ending(new ModelSteps(['I will', 'The gist.', 'do it.']), { ...FULL, usage });
  steps.say('word'.repeat(20_000)).answer('Yes.').say('Go.');

  expect(await steps.run()).toMatchObject({ stop: 'end', text: 'do it.' });
  expect(textIn(steps.model.requests[2])).toMatch(/The gist.*Go\..*I will.*go on from where/);
  expect(steps.conversation.limitsOf('scripted/model').window).toBe(50_100);
});

test('a call that did not arrive is asked for once, and then the text stands', async () => {
  const steps = ending(new ModelSteps(['I will look.', 'Done.']), { lacksCall: true }, 2);

  expect(await steps.say('Go.').run()).toMatchObject({ stop: 'end', text: 'Done.' });
  expect(textIn(steps.model.requests[1])).toContain('Your tool call did not arrive');
  expect(steps.notices).toEqual([expect.stringContaining('did not arrive')]);
});

test('a window that stays full fails the step', async () => {
  const steps = ending(new ModelSteps(() => 'Words.'), FULL, Infinity);
  steps.say('word'.repeat(20_000)).answer('Yes.').say('Go.');

  await expect(steps.run()).rejects.toMatchObject({ code: 'context_overflow' });
});

test('a continued reply counts its prompt once against the window', async () => {
  const steps = ending(new ModelSteps(['Hi.']), { usage, contextTokens: 25_100 }).say('Go.');
  await steps.run();

  expect(steps.stored('usage_reported')).toMatchObject([{ usage, context: { used: 25_100 } }]);
});

const affords = (affordableTokens: number) =>
  new Failure('model_rejected', 'Add credit.', { data: { affordableTokens } });

test('a small credit gets the reply that it covers, and the user is told once', async () => {
  const steps = new ModelSteps([affords(9000), 'One.', affords(8000), 'Two.']);
  await steps.say('Go.').run();
  await steps.say('Again.').run();

  expect(steps.model.requests.map((each) => each.maxOutputTokens)).toEqual([
    undefined,
    9000,
    undefined,
    8000,
  ]);
  expect(steps.notices).toEqual([expect.stringContaining('a reply of 9000 tokens')]);
});

test.each([
  [500, 1],
  [9000, 2],
])('a credit that stays at %d tokens fails after %d requests', async (tokens, requests) => {
  const steps = new ModelSteps(() => affords(tokens)).say('Go.');

  await expect(steps.run()).rejects.toThrow('Add credit.');
  expect(steps.model.requests).toHaveLength(requests);
});

test('what a failed reply has cost is counted, also on the side', async () => {
  const usage = { input: 100, output: 10, cacheRead: 0, cacheWrite: 0 };
  const failure = new ChargedFailure(new Failure('model_rejected', 'Withheld.'), { usage });
  const steps = new ModelSteps(() => failure).say('Go.');

  await expect(steps.run()).rejects.toBe(failure);
  await expect(steps.command(btwCommand(steps), 'Why?')).rejects.toBe(failure);
  expect(steps.stored('usage_reported')).toMatchObject([{ usage }, { usage }]);
});
