import type { Readable, Writable } from 'node:stream';
import { autocomplete, multiselect, select, text, type Option } from '@clack/prompts';
import type { Asker, ChoiceQuestion, TextQuestion } from './asker.js';

/** A longer list scrolls, and is narrowed down by typing. */
const VISIBLE_CHOICES = 8;

/** Has the terminal to itself for as long as `work` runs. */
export type Borrow = <T>(work: () => Promise<T>) => Promise<T>;

/** Asks with menus that the arrow keys move through. */
export class KeyboardAsker implements Asker {
  constructor(
    private readonly streams: { readonly input: Readable; readonly output: Writable },
    private readonly borrow: Borrow = (work) => work(),
  ) {}

  pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined> {
    const menu = { ...this.menu(question, signal), initialValue: question.initial?.[0] };

    return this.ask<number>(signal, () =>
      menu.options.length > VISIBLE_CHOICES ? autocomplete<number>(menu) : select<number>(menu),
    );
  }

  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined> {
    const initialValues = [...(question.initial ?? [])];

    return this.ask<number[]>(signal, () =>
      multiselect<number>({ ...this.menu(question, signal), initialValues, required: false }),
    );
  }

  askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined> {
    return this.ask<string>(signal, () =>
      text({
        ...this.streams,
        signal,
        message: question.message,
        initialValue: question.initial,
        defaultValue: '',
        validate: (answer) => question.check(answer ?? ''),
      }),
    );
  }

  private menu(
    { message, choices }: ChoiceQuestion,
    signal: AbortSignal,
  ): { message: string; options: Option<number>[]; maxItems: number; signal: AbortSignal } {
    const options = choices.map((choice, value) => ({ ...choice, value }));

    return { ...this.streams, message, options, maxItems: VISIBLE_CHOICES, signal };
  }

  private ask<T>(signal: AbortSignal, prompt: () => Promise<T | symbol>): Promise<T | undefined> {
    return this.borrow(async () => {
      const answer = signal.aborted ? undefined : await prompt();

      return typeof answer === 'symbol' ? undefined : answer;
    });
  }
}
