export interface Choice {
  readonly label: string;
  readonly hint?: string;
  /** A letter that picks it, as its number does. */
  readonly key?: string;
  /** The user's own words are asked for next. */
  readonly needsWords?: boolean;
}

export interface Question {
  readonly message: string;
  /** The rows just printed that it is about. */
  readonly subject?: readonly string[];
}

export interface ChoiceQuestion extends Question {
  readonly choices: readonly Choice[];
  /** The indexes of the choices to start from. */
  readonly initial?: readonly number[];
}

export interface TextQuestion extends Question {
  readonly initial?: string;
  /** What is wrong with an answer, if anything is. */
  check(text: string): string | undefined;
}

/**
 * Puts one question to the user. Its texts must already be safe to print. The answer is undefined
 * if the user backs out or the signal aborts.
 */
export interface Asker {
  /**
   * Comes before a question that the user does not expect. It waits for a pause in typing, and no
   * key that was meant for something else answers the next question with this signal.
   */
  interrupt?(signal: AbortSignal): Promise<void>;

  pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined>;
  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined>;
  askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined>;
}

/** Asks for words, of which there must be some. */
export async function askWords(
  asker: Asker,
  question: Question,
  signal: AbortSignal,
): Promise<string | undefined> {
  const check = (text: string): string | undefined =>
    text.trim() === '' ? 'This needs an answer.' : undefined;

  return (await asker.askText({ ...question, check }, signal))?.trim();
}

/** Asks for one of `items`. */
export async function pickFrom<T>(
  asker: Asker,
  { items, initial, ...asked }: Question & { items: readonly T[]; initial?: T },
  describe: (item: T) => Choice,
  signal: AbortSignal,
): Promise<T | undefined> {
  const start = initial === undefined ? [] : [items.indexOf(initial)];
  const question = { ...asked, choices: items.map(describe), initial: start };
  const index = items.length > 0 ? await asker.pickOne(question, signal) : undefined;

  return index === undefined ? undefined : items[index];
}
