import { expect, test } from '@jest/globals';
import { call, useTrial } from '../support/trial.js';

const trial = useTrial();

const QUESTION = call('ask_user', { questions: [{ question: 'Which?', options: ['A', 'B'] }] });

test('the reason for a rejection reaches the model, and one that is no text is passed over', async () => {
  const reasons = ['Call it b.', { odd: true }, 'Add tests.'];
  const chat = await trial.open({
    mode: 'default',
    handlers: {
      'session/request_permission': ({ options }) => ({
        outcome: {
          outcome: 'selected',
          optionId: options.find(({ kind }: { kind: string }) => kind === 'reject_once').optionId,
        },
        _meta: { 'berth/reason': reasons.shift() },
      }),
    },
  });

  const writes = await chat.turn(
    ['a', 'c'].map((path) => call('write_file', { path, content: '' })),
  );
  await chat.request('session/set_mode', { modeId: 'plan' });
  const plan = await chat.turn([call('exit_plan_mode', { plan: 'Do it.' })]);

  expect(trial.exists('a')).toBe(false);
  expect([...writes.results, ...plan.results]).toEqual([
    expect.stringMatching(/rejected this.*"Call it b\."/),
    expect.stringMatching(/rejected this.*Do not try it another way/),
    expect.stringMatching(/did not approve.*Add tests\./),
  ]);
});

test.each([
  [true, 'Which? → Neither'],
  [false, 'did not answer'],
])('with berth/other %s, an unlisted answer gives "%s"', async (isDeclared, result) => {
  const chat = await trial.open({
    capabilities: { elicitation: { form: {} }, _meta: { 'berth/other': isDeclared } },
    handlers: {
      'elicitation/create': () => ({ action: 'accept', content: { question_1: 'Neither' } }),
    },
  });

  expect((await chat.turn([QUESTION])).results).toEqual([expect.stringContaining(result)]);
});
