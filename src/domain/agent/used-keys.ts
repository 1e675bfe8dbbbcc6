import type { InputKey } from '../base/events/messages.js';
import type { SessionEvent } from '../base/events/session-event.js';
import { digest } from '../base/text/digest.js';
import type { History } from './history.js';

// Snapshots store the filter, so these must never change.
const WORDS = 4096;
const BITS_PER_KEY = 5;

/** An input that was stored with a key. */
export interface KeyedInput {
  readonly inputId: string;
  readonly key: InputKey;
}

function keyedInput(event: SessionEvent): KeyedInput | undefined {
  if (event.type === 'input_queued' && event.entry.key) {
    return { inputId: event.entry.id, key: event.entry.key };
  }

  return event.type === 'command_entered' && event.key
    ? { inputId: event.inputId, key: event.key }
    : undefined;
}

function bitsOf({ id }: InputKey): { word: number; mask: number }[] {
  return Array.from({ length: BITS_PER_KEY }, (_, round) => {
    const hash = parseInt(digest(`${round}:${id}`).split('-').at(-1) ?? '', 36);

    return { word: (hash >>> 5) % WORDS, mask: 1 << (hash & 31) };
  });
}

/**
 * Finds the input that was stored with a key, however long ago. A Bloom filter of fixed size tells
 * that a key is new, so the log is read only for a retry, which is near its end, or a rare false hit.
 */
export class UsedKeys {
  private words: number[] | undefined;

  constructor(saved?: readonly number[]) {
    this.words = saved && [...saved];
  }

  save(): number[] | undefined {
    return this.words && [...this.words];
  }

  apply(event: SessionEvent): void {
    const input = keyedInput(event);
    if (!input) return;

    const words = (this.words ??= new Array<number>(WORDS).fill(0));

    for (const { word, mask } of bitsOf(input.key)) words[word] = (words[word] ?? 0) | mask;
  }

  mayHave(key: InputKey): boolean {
    return bitsOf(key).every(({ word, mask }) => ((this.words?.[word] ?? 0) & mask) !== 0);
  }

  /** One that was rewound counts, since it has run. One that was hidden before it ran does not. */
  async find(key: InputKey, history: History): Promise<KeyedInput | undefined> {
    const hidden = new Set<string>();

    for await (const record of history.records({ newestFirst: true, isForDisplay: true })) {
      if (record.type === 'input_discarded' && record.hidden) {
        for (const id of record.entryIds) hidden.add(id);
      }

      // A rewind hides the prompt that it goes back before, though that has run.
      if (record.type === 'input_taken') for (const id of record.entryIds) hidden.delete(id);

      const input = keyedInput(record);
      if (input?.key.id === key.id && !hidden.has(input.inputId)) return input;
    }

    return undefined;
  }
}
