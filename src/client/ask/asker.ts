export interface Choice {
  readonly label: string;
  readonly hint?: string;
}

export interface ChoiceQuestion {
  readonly message: string;
  readonly choices: readonly Choice[];
  /** The indexes of the choices to start from. */
  readonly initial?: readonly number[];
}

export interface TextQuestion {
  readonly message: string;
  readonly initial?: string;
  /** What is wrong with an answer, if anything is. */
  check(text: string): string | undefined;
}

/**
 * Puts one question to the user. Its texts must already be safe to print. The answer is undefined
 * if the user backs out or the signal aborts.
 */
export interface Asker {
  pickOne(question: ChoiceQuestion, signal: AbortSignal): Promise<number | undefined>;
  pickMany(question: ChoiceQuestion, signal: AbortSignal): Promise<number[] | undefined>;
  askText(question: TextQuestion, signal: AbortSignal): Promise<string | undefined>;
}

/** Asks for one of `items`. */
export async function pickFrom<T>(
  asker: Asker,
  { message, items, initial }: { message: string; items: readonly T[]; initial?: T },
  describe: (item: T) => Choice,
  signal: AbortSignal,
): Promise<T | undefined> {
  const start = initial === undefined ? [] : [items.indexOf(initial)];
  const question = { message, choices: items.map(describe), initial: start };
  const index = items.length > 0 ? await asker.pickOne(question, signal) : undefined;

  return index === undefined ? undefined : items[index];
}
