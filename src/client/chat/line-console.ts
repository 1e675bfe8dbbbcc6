import { createInterface, type Interface } from 'node:readline';
import type { Readable } from 'node:stream';
import { onAbort } from '../../domain/base/async.js';
import type { Asker, Choice, ChoiceQuestion, TextQuestion } from '../ask/asker.js';
import type { Display } from '../view/display.js';
import { PlainDisplay } from '../view/plain-display.js';
import type { ChatConsole, ChatControls } from './chat-console.js';

/** A chat without a terminal: each line of input is a prompt, sent when the last has ended. */
export class LineConsole implements ChatConsole {
  readonly isInteractive = false;
  readonly isScripted = !process.stdin.isTTY;
  readonly display: PlainDisplay;
  readonly asker: LineAsker;
  private readonly reader = new LineReader(process.stdin);
  private readonly closing = new AbortController();

  /** With `keepsStdoutFree`, it writes only to stderr. */
  constructor(keepsStdoutFree: boolean) {
    const { stdout, stderr, env } = process;

    this.display = keepsStdoutFree
      ? new PlainDisplay(undefined, stderr, env)
      : new PlainDisplay(stdout, stdout, env);
    this.asker = new LineAsker(this.reader, this.display);
  }

  start(controls: ChatControls): void {
    void this.feed(controls);
  }

  handOver<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  close(): void {
    this.closing.abort();
    this.reader.close();
    process.stdin.destroy();
  }

  private async feed(controls: ChatControls): Promise<void> {
    // An empty submission waits for the start, whose questions have first call on the input.
    let line: string | undefined = '';

    while (line !== undefined) {
      await controls.submit(line);
      line = await this.reader.next(this.closing.signal);
    }

    controls.exit();
  }
}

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
    ({ label, key }, index) =>
      word === key ||
      word === String(index + 1) ||
      (!/^\d+$/.test(word) && word.toLowerCase() === label.toLowerCase()),
  );
}

type Waiter = (line: string | undefined) => void;

/** Lines of input. The latest reader goes first, so that a question gets its answer. */
export class LineReader {
  private readonly lines: string[] = [];
  private readonly reader: Interface;
  private waiters: Waiter[] = [];
  private hasEnded = false;

  constructor(input: Readable) {
    this.reader = createInterface({ input, terminal: false, crlfDelay: Infinity })
      .on('line', (line) => this.receive(line))
      .on('close', () => {
        this.hasEnded = true;
        for (const waiter of this.waiters.splice(0)) waiter(undefined);
      });
  }

  /** Undefined at the end of the input, or once the signal aborts. */
  next(signal: AbortSignal): Promise<string | undefined> {
    if (signal.aborted) return Promise.resolve(undefined);
    if (this.lines.length > 0 || this.hasEnded) return Promise.resolve(this.lines.shift());

    return new Promise((resolve) => {
      const waiter: Waiter = (line) => {
        this.waiters = this.waiters.filter((other) => other !== waiter);
        unlisten();
        resolve(line);
      };
      const unlisten = onAbort(signal, () => waiter(undefined));

      this.waiters.push(waiter);
      this.reader.resume();
    });
  }

  /** Leaves a line for the next reader. */
  putBack(line: string): void {
    if (this.waiters.length > 0) this.receive(line);
    else this.lines.unshift(line);
  }

  close(): void {
    this.reader.close();
  }

  private receive(line: string): void {
    const waiter = this.waiters.at(-1);

    if (waiter) {
      waiter(line);
    } else {
      this.lines.push(line);
      if (!this.hasEnded) this.reader.pause();
    }
  }
}
