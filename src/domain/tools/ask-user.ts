import * as z from 'zod';
import { type FieldValue, isUnattended, type QuestionField } from '../base/events/interactions.js';
import { AdvisedFailure } from '../base/failure.js';
import { oneLine } from '../base/text/cut.js';
import { defineTool } from './tool.js';

const question = z.object({
  question: z.string().min(1),
  options: z.array(z.string().min(1)).min(1).max(12),
  multiple: z.boolean().optional(),
});

const keyOf = (index: number): string => `question_${index + 1}`;

function fieldOf(asked: z.infer<typeof question>, index: number): QuestionField {
  return {
    key: keyOf(index),
    title: asked.question,
    type: asked.multiple ? 'choices' : 'choice',
    options: [...new Set(asked.options)].map((option) => ({ value: option, label: option })),
    required: true,
  };
}

function wordsFor(value: FieldValue | undefined): string {
  return (Array.isArray(value) ? value.join(', ') : String(value ?? '')) || '(nothing chosen)';
}

export const askUserTool = defineTool({
  name: 'ask_user',
  description:
    'Ask the user to choose, when the answer changes what you do and you cannot find it out.',
  kind: 'other',
  input: z.object({ questions: z.array(question).min(1).max(8) }),

  describe: ({ questions: [first, ...others] }) => ({
    title:
      others.length > 0
        ? `Ask ${others.length + 1} questions`
        : oneLine(first?.question ?? '', 200),
  }),

  async run({ questions }, context) {
    const only = questions.length === 1 ? questions[0] : undefined;

    const answer = await context.ask({
      kind: 'question',
      origin: 'agent',
      message: only?.question ?? 'Berth has some questions.',
      fields: questions.map(fieldOf),
    });

    if (isUnattended(answer)) {
      throw new AdvisedFailure(
        'unanswered',
        'Nobody could be asked.',
        'Do what does not depend on the answer, and put the question in your reply.',
      );
    }

    if (answer.type !== 'answered') {
      throw new AdvisedFailure(
        'unanswered',
        'The user did not answer.',
        'Do not assume a choice: if you need one, ask in your reply.',
      );
    }

    const lines = questions.map(
      (asked, index) => `${asked.question} → ${wordsFor(answer.values[keyOf(index)])}`,
    );

    return { content: lines.join('\n') };
  },
});
