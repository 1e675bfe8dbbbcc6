import { Deferred, onAbort, Sequencer, sleep } from '../../domain/base/async.js';
import type { ClockPort } from '../../ports/clock.js';
import { type Focus, type Keyboard, TYPING_PAUSE_MS } from '../terminal/keyboard.js';
import type { Key } from '../terminal/keys.js';
import { type Frame, Screen } from '../terminal/screen.js';
import { label, paintFor, wrap } from '../view/layout.js';
import type { Asker, ChoiceQuestion, Question, TextQuestion } from './asker.js';
import { layOutQuestion, Menu, type QuestionView, TextField } from './question-views.js';

/** Longer than it takes to notice a question, and than a held key takes to repeat. */
const NOTICE_MS = 700;
/** Longer than it takes to type the second letter of a word. */
const NEXT_LETTER_MS = 400;
const LOOK_AGAIN_MS = 100;
const MOST_WAITING_KEYS = 100;

/** They turn from an unsent draft to a question, and answer nothing. */
const TURNING_KEYS = new Set(['tab', 'up', 'down']);

/** Asks at the bottom of a terminal, one question at a time. */
export class KeyboardAsker implements Asker {
  private readonly queue = new Sequencer();
  /** The signals of the questions that the user does not expect. */
  private readonly unexpected = new WeakSet<AbortSignal>();

  constructor(
    private readonly keyboard: Keyboard,
    private readonly clock: ClockPort,
  ) {}

  async interrupt(signal: AbortSignal): Promise<void> {
    this.unexpected.add(signal);
    while (this.keyboard.isTyping) await sleep(this.clock, LOOK_AGAIN_MS, signal);
  }

  async pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined> {
    return (await this.ask(question, new Menu(question), signal))?.[0];
  }

  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined> {
    return this.ask(question, new Menu(question, true), signal);
  }

  askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined> {
    return this.ask(question, new TextField(question), signal);
  }

  /** Leaves the terminal to `work`, and asks nothing meanwhile. */
  handOver<T>(work: () => Promise<T>): Promise<T> {
    return this.queue.run(() => this.keyboard.lend(work));
  }

  private ask<T>(
    question: Question,
    view: QuestionView<T>,
    signal: AbortSignal,
  ): Promise<T | undefined> {
    return this.queue.run(() => {
      if (signal.aborted) return undefined;

      const open = new OpenQuestion(question, view, this.keyboard, this.clock);

      return open.show(this.unexpected.delete(signal), signal);
    });
  }
}

/** One question, from when it is shown until it is answered. */
class OpenQuestion<T> implements Focus {
  readonly screen: Screen;
  private readonly answer = new Deferred<T | undefined>();
  private isUnexpected = false;
  /** The user has put their draft aside to answer. */
  private isTurnedTo = false;
  /** Set while no key answers. Its keys are dropped, unless they turn out to be typing. */
  private wait?: { readonly keys: Key[]; readonly isTyping: boolean; cancel(): void };
  /** A key that would answer, while it may still turn out to start a sentence. */
  private tentative?: { readonly key: Key; cancel(): void };

  constructor(
    private question: Question,
    private readonly view: QuestionView<T>,
    private readonly keyboard: Keyboard,
    private readonly clock: ClockPort,
  ) {
    const { output } = keyboard.terminal;

    this.screen = new Screen(output, paintFor(output, process.env), clock, () => this.frame());
  }

  show(isUnexpected: boolean, signal: AbortSignal): Promise<T | undefined> {
    const rows = wrap(this.question.message, this.screen.width);

    // A frame is cut to the window, so a long question goes where it can be scrolled to.
    if (rows.length > Math.max(2, this.screen.height / 3)) {
      this.screen.print(rows);
      this.question = { message: 'Your answer?', subject: rows };
    }

    this.isUnexpected = isUnexpected;
    if (isUnexpected) this.startWaiting([], false);
    this.keyboard.focus(this);

    return this.answer.promise.finally(onAbort(signal, () => this.close()));
  }

  press(key: Key): void {
    if (key.chord === 'escape' || key.chord === 'ctrl-c') {
      this.close();
      // Raw mode makes a key of it, but it should mean what it means everywhere else.
      if (key.chord === 'ctrl-c') process.emit('SIGINT');
    } else if (this.tentative) {
      if (key.chord === 'return') this.take(this.tentative.key);
      else this.setAside(key, [this.tentative.key]);
    } else if (this.wait || this.isForPrompt(key)) {
      this.setAside(key, this.wait?.keys);
    } else if (this.isUnexpected && this.view.isShortcut(key)) {
      this.tentative = { key, cancel: this.clock.schedule(NEXT_LETTER_MS, () => this.take(key)) };
    } else {
      this.take(key);
    }
  }

  private get yieldsToDraft(): boolean {
    return this.isUnexpected && !this.isTurnedTo && this.keyboard.hasDraft;
  }

  private isForPrompt(key: Key): boolean {
    if (this.yieldsToDraft) return !TURNING_KEYS.has(key.chord);

    return this.isUnexpected && !this.view.takes(key);
  }

  private take(key: Key): void {
    const answer = this.view.press(key);

    this.isTurnedTo = true;
    if (answer !== undefined) this.close(answer);
  }

  private setAside(key: Key, earlier: readonly Key[] = []): void {
    const keys = [...earlier, key];
    const texts = new Set(keys.map(({ text }) => text).filter((text) => text !== ''));
    const isTyping = this.wait?.isTyping === true || this.isForPrompt(key) || texts.size > 1;

    this.tentative?.cancel();
    this.tentative = undefined;
    if (isTyping) this.isTurnedTo = false;

    this.startWaiting(isTyping ? [] : keys.slice(-MOST_WAITING_KEYS), isTyping);
    if (isTyping) for (const each of keys) this.keyboard.passBack(each);
  }

  private startWaiting(keys: Key[], isTyping: boolean): void {
    const cancel = this.clock.schedule(isTyping ? TYPING_PAUSE_MS : NOTICE_MS, () => {
      this.wait = undefined;
      this.screen.refresh();
    });

    this.wait?.cancel();
    this.wait = { keys, isTyping, cancel };
  }

  private close(answer?: T): void {
    const { screen, question, view } = this;
    const said = wrap(`${question.message} → ${label(view.words)}`, screen.width);

    if (answer !== undefined && view.words !== '')
      screen.print(said.map((row) => screen.paint('dim', row)));

    this.wait?.cancel();
    this.tentative?.cancel();
    this.keyboard.remove(this);
    this.answer.resolve(answer);
  }

  private frame(): Frame {
    return layOutQuestion(this.question, this.view, this.hint, this.screen);
  }

  private get hint(): string {
    if (this.wait) return this.wait.isTyping ? 'Waiting for a pause in your typing…' : '…';

    return this.yieldsToDraft ? 'Keys go to your draft · Tab to answer' : this.view.hint;
  }
}
