import type { Key } from 'node:readline';
import { autocomplete, multiselect, select, text, type Option } from '@clack/prompts';
import type { Asker, ChoiceQuestion, TextQuestion } from './asker.js';
import { suspendable, type Prompt, type PromptSetting } from './suspendable.js';

/** A longer list scrolls, and is narrowed down by typing. */
const VISIBLE_CHOICES = 8;

/** Has the terminal to itself for as long as `work` runs. */
type HandOver = <T>(work: () => Promise<T>) => Promise<T>;

/** Asks with menus that the arrow keys move through. */
export class KeyboardAsker implements Asker {
  constructor(
    private readonly streams: Omit<PromptSetting, 'signal'>,
    private readonly handOver: HandOver = (work) => work(),
  ) {}

  pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined> {
    const menu = { ...menuOf(question), initialValue: question.initial?.[0] };
    const isLong = question.choices.length > VISIBLE_CHOICES;

    return this.ask<number>(signal, (common) =>
      isLong ? autocomplete({ ...common, ...menu }) : select({ ...common, ...menu }),
    );
  }

  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined> {
    const initialValues = [...(question.initial ?? [])];

    return this.ask<number[]>(signal, (common) =>
      multiselect({ ...common, ...menuOf(question), initialValues, required: false }),
    );
  }

  askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined> {
    return this.ask<string>(signal, (common) =>
      text({
        ...common,
        message: question.message,
        initialValue: question.initial,
        defaultValue: '',
        validate: (answer) => question.check(answer ?? ''),
      }),
    );
  }

  private ask<T>(signal: AbortSignal, prompt: Prompt<T | symbol>): Promise<T | undefined> {
    return this.handOver(() => this.show(prompt, signal));
  }

  private async show<T>(prompt: Prompt<T | symbol>, signal: AbortSignal): Promise<T | undefined> {
    if (signal.aborted) return undefined;

    let lastKey: Key | undefined;
    const remember = (_text: unknown, key: Key): Key => (lastKey = key);

    this.streams.input.on('keypress', remember);
    const answer = await suspendable(prompt, { ...this.streams, signal });
    this.streams.input.off('keypress', remember);

    // A menu turns Ctrl-C into a key, but it should mean what it means everywhere else.
    if (lastKey?.ctrl && lastKey.name === 'c') process.emit('SIGINT');

    return typeof answer === 'symbol' ? undefined : answer;
  }
}

function menuOf({ message, choices }: ChoiceQuestion): {
  message: string;
  options: Option<number>[];
  maxItems: number;
} {
  const options = choices.map((choice, value) => ({ ...choice, value }));

  return { message, options, maxItems: VISIBLE_CHOICES };
}
