import { describe, expect, test } from '@jest/globals';
import type {
  InteractionRequest,
  QuestionField,
} from '../../../src/domain/base/events/interactions.js';
import { Bench, CANCELLED, CARD } from './bench.js';

const PERMISSION: InteractionRequest = {
  kind: 'permission',
  preview: [{ type: 'text', text: 'rm -r build' }],
  options: [{ id: 'yes', label: 'Allow', kind: 'allow_once' }],
};

const field = (key: string, type: QuestionField['type'], ...values: string[]): QuestionField => ({
  key,
  title: `${key}?`,
  type,
  required: true,
  options: values.map((value) => ({ value, label: value })),
});

const question = (...fields: QuestionField[]): InteractionRequest => ({
  kind: 'question',
  origin: 'agent',
  message: 'Lunch',
  fields,
});

async function ask(bench: Bench, request: InteractionRequest) {
  bench.handle.emit(
    { type: 'tool_called', card: CARD },
    { type: 'interaction_asked', interaction: { id: 'ask_1', card: CARD, request } },
  );
  await bench.settle();
}

/** The answer that the session gets when the user picks these labels in turn. */
async function answerByChoices(request: InteractionRequest, labels: (string | undefined)[]) {
  const { bench, handle } = await Bench.busy();
  const left = [...labels];

  bench.dialog.onChoice = ({ dialog, reply }) => {
    const label = left.shift();
    reply.resolve(dialog.options.find((option) => option.label === label)?.id);
  };
  await ask(bench, request);

  expect(bench.dialog.choices).toHaveLength(labels.length);

  return handle.answers[0][1];
}

describe('a permission request', () => {
  test('waits for its card, and holds up no update', async () => {
    const { bench, handle } = await Bench.busy();
    bench.sink.pause();
    await ask(bench, PERMISSION);
    expect(bench.dialog.choices).toEqual([]);

    bench.sink.resume();
    handle.say('Meanwhile');
    await bench.settle();
    expect(bench.sink.text()).toBe('Meanwhile');
    expect(bench.dialog.choices[0].dialog).toMatchObject({
      place: { sessionId: 'session_1', callId: CARD.callId },
      content: [{ text: expect.stringContaining('rm -r build') }],
    });

    bench.dialog.choices[0].reply.resolve('yes');
    await bench.settle();
    expect(handle.answers).toEqual([['ask_1', { type: 'selected', optionId: 'yes' }]]);
  });

  test.each([
    ['an unknown option', () => Promise.resolve('made-up'), /not offered/],
    ['an error', () => Promise.reject(new Error('No window')), /No window/],
  ])('counts %s as a refusal, and says so', async (_, choose, notice) => {
    const { bench, handle } = await Bench.busy();
    bench.dialog.choose = choose;

    await ask(bench, PERMISSION);

    expect(handle.answers).toEqual([['ask_1', { type: 'cancelled' }]]);
    expect(bench.notices()).toEqual([expect.stringMatching(notice)]);
  });

  test('is withdrawn when it is settled elsewhere', async () => {
    const { bench, handle } = await Bench.busy();
    await ask(bench, PERMISSION);

    handle.emit({
      type: 'interaction_settled',
      interactionId: 'ask_1',
      answer: { type: 'declined' },
    });
    await bench.settle();

    expect([bench.dialog.choices[0].signal.aborted, handle.answers]).toEqual([true, []]);
  });

  test('is dismissed by cancel, so a late approval counts for nothing', async () => {
    const { bench, prompt, handle } = await Bench.busy();
    await ask(bench, PERMISSION);

    await bench.cancel();
    bench.dialog.choices[0].reply.resolve('yes');
    handle.settle(CANCELLED);
    await bench.settle();

    expect([prompt.value, handle.answers]).toEqual([
      'cancelled',
      [['ask_1', { type: 'cancelled' }]],
    ]);
  });

  test('is not shown for a turn that has been cancelled', async () => {
    const { bench } = await Bench.busy();

    await bench.cancel();
    await ask(bench, PERMISSION);

    expect(bench.dialog.choices).toEqual([]);
  });

  test('stays pending when the editor goes away', async () => {
    const { bench, handle } = await Bench.busy();
    await ask(bench, PERMISSION);

    await bench.connection.disconnect();

    expect([bench.dialog.choices[0].signal.aborted, handle.answers]).toEqual([true, []]);
  });
});

describe('a question, without forms,', () => {
  const fruit = field('fruit', 'choice', 'apple', 'quince');
  const drinks = field('drinks', 'choices', 'tea', 'kefir', 'water');
  const name = field('name', 'string');
  const optional = (asked: QuestionField) => ({ ...asked, required: false });
  const answered = (values: object) => ({ type: 'answered', values });

  test.each([
    [
      'is one choice a field',
      [fruit, field('hot', 'boolean')],
      ['quince', 'No'],
      answered({ fruit: 'quince', hot: false }),
    ],
    [
      'collects several values',
      [drinks],
      ['water', 'tea', 'Done'],
      answered({ drinks: ['water', 'tea'] }),
    ],
    [
      'lets an optional field be skipped',
      [optional(fruit), optional(name)],
      ['Skip'],
      answered({}),
    ],
    ['ends when it is declined', [fruit, drinks], ['Decline'], { type: 'declined' }],
    [
      'picks nothing when it is dismissed',
      [fruit, drinks],
      ['apple', undefined],
      { type: 'cancelled' },
    ],
    ['is declined if it needs free text', [fruit, name], [], { type: 'declined' }],
    ['is a confirmation if it has no fields', [], ['Accept'], answered({})],
  ])('%s', async (_, fields, labels, answer) => {
    expect(await answerByChoices(question(...fields), labels)).toEqual(answer);
  });

  test.each([fruit, drinks, field('one', 'choice', 'only'), field('hot', 'boolean')])(
    'picks no $key in an editor that keeps the last option of a kind',
    async (asked) => {
      const { bench, handle } = await Bench.busy();
      bench.dialog.onChoice = ({ dialog, reply }) =>
        reply.resolve(dialog.options.findLast(({ kind }) => kind === 'allow_once')?.id);

      await ask(bench, question(asked));

      expect(handle.answers).toEqual([['ask_1', { type: 'declined' }]]);
    },
  );

  test.each([
    ['Lunch', []],
    ['Lunch '.repeat(30), [{ text: 'Lunch '.repeat(30) }]],
  ])('is in the text only if the title cannot hold it (%#)', async (title, content) => {
    const { bench } = await Bench.busy();

    await ask(bench, { ...question({ ...fruit, title }), message: title });

    expect(bench.dialog.choices[0].dialog).toMatchObject({
      header: { title: expect.stringContaining('Lunch') },
      content,
    });
  });
});

describe('a question in a form', () => {
  async function answerByForm(asked: QuestionField, values: Record<string, never>) {
    const { bench, handle } = await Bench.busy({ hasForms: true });
    bench.dialog.onForm = ({ reply }) => reply.resolve({ type: 'answered', values });
    await ask(bench, question(asked));

    return { answer: handle.answers[0][1], notices: bench.notices() };
  }

  test('passes on only what was asked', async () => {
    const { answer } = await answerByForm(field('a', 'integer'), { a: 3, extra: 'x' });

    expect(answer).toEqual({ type: 'answered', values: { a: 3 } });
  });

  test.each([
    [field('a', 'choice', 'x'), { a: 'y' }],
    [field('a', 'choices', 'x'), { a: ['x', 'y'] }],
    [field('a', 'integer'), { a: 1.5 }],
    [field('a', 'boolean'), { a: 'true' }],
    [field('constructor', 'string'), {}],
  ])('refuses and names an answer that does not fit (%#)', async (asked, values) => {
    expect(await answerByForm(asked, values)).toEqual({
      answer: { type: 'cancelled' },
      notices: [expect.stringContaining(asked.title)],
    });
  });
});

describe('a request that no editor can be asked', () => {
  test("fails the prompt unanswered, and keeps a failed stop's diagnostic", async () => {
    const { bench, prompt, handle } = await Bench.busy();
    handle.stop = () => Promise.reject(new Error('The host is silent'));

    await ask(bench, { kind: 'other', name: 'sandbox' });
    await bench.clock.advance(2000);

    expect(prompt.error).toMatchObject({
      code: 'unsupported_interaction',
      data: { kind: 'sandbox', stopFailure: 'The host is silent' },
    });
    expect(handle.answers).toEqual([]);

    await bench.prompt();
    expect(handle.submissions).toHaveLength(2);
  });
});
