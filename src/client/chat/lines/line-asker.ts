import type { Asker, Choice, ChoiceQuestion, TextQuestion } from '../../ask/asker.js';
import type { Display } from '../../view/display.js';
import type { LineReader } from './line-reader.js';

/** Asks with numbered lists. A line that is no answer backs out, and stays for the chat. */
export class LineAsker implements Asker {
  constructor(
    private readonly reader: LineReader,
    private readonly display: Pick<Display, 'print'>,
  ) {}

  async pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined> {
    const picked = await this.pick(question, 'Answer with a number.', (line) => [line], signal);

    return picked?.[0];
  }

  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined> {
    const split = (line: string): string[] => line.split(/[\s,]+/).filter((word) => word !== '');

    return this.pick(question, 'Answer with any of the numbers.', split, signal);
  }

  async askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined> {
    const { message, initial = '' } = question;
    let remark: string | undefined = initial ? `${message} [${initial}]` : message;
    let answer: string | undefined;

    while (remark !== undefined) {
      this.display.print([remark]);

      const line = await this.reader.next(signal);
      if (line === undefined) return undefined;

      answer = line || initial;
      remark = question.check(answer);
    }

    return answer;
  }

  private async pick(
    { message, choices }: ChoiceQuestion,
    advice: string,
    split: (line: string) => string[],
    signal: AbortSignal,
  ): Promise<number[] | undefined> {
    const rows = choices.map(
      ({ label, hint }, index) => `  ${index + 1}. ${label}${hint ? ` (${hint})` : ''}`,
    );
    this.display.print([message, ...rows, advice]);

    const line = await this.reader.next(signal);
    if (line === undefined) return undefined;

    const picked = split(line).map((word) => indexOf(word.trim(), choices));
    if (!picked.includes(-1)) return [...new Set(picked)];

    this.reader.putBack(line);

    return undefined;
  }
}

function indexOf(word: string, choices: readonly Choice[]): number {
  return choices.findIndex(
    ({ label }, index) =>
      word === String(index + 1) ||
      (!/^\d+$/.test(word) && word.toLowerCase() === label.toLowerCase()),
  );
}
