import type { Key } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { withChildAbort } from '../../domain/base/async.js';

const SHOW_CURSOR = '\u001b[?25h';

interface PromptSetting {
  readonly input: Readable;
  readonly output: Writable;
  readonly signal: AbortSignal;
}

/** One of the menu library's prompts. */
export type Prompt<T> = (setting: PromptSetting) => Promise<T>;

/** Shows a prompt, and afresh after Ctrl-Z: the library's own would never take a key again. */
export async function suspendable<T>(prompt: Prompt<T>, setting: PromptSetting): Promise<T> {
  const { input, output, signal } = setting;
  const resumption = new AbortController();

  // Readline pauses the input on the same signal, and has to be done with that first.
  const resume = (): void => void setImmediate(() => resumption.abort());
  const showCursor = (_text: unknown, { ctrl, name }: Key): void => {
    if (ctrl && name === 'z') output.write(SHOW_CURSOR);
  };

  process.on('SIGCONT', resume);
  input.on('keypress', showCursor);

  // The library never stops listening to a signal, and would reset the terminal at a later abort.
  const answer = await withChildAbort(signal, (own) =>
    prompt({ input, output, signal: AbortSignal.any([own.signal, resumption.signal]) }),
  ).finally(() => {
    process.off('SIGCONT', resume);
    input.off('keypress', showCursor);
  });

  return resumption.signal.aborted ? suspendable(prompt, setting) : answer;
}
