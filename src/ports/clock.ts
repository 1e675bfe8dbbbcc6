import type { Token } from './token.js';

export interface ClockPort {
  /** Milliseconds since 1970. */
  now(): number;

  /** The user's local date, as `YYYY-MM-DD`. */
  today(): string;

  /** Calls back once, never synchronously. Returns how to call it off. */
  schedule(ms: number, callback: () => void): () => void;

  /** Lets waiting input and output be handled, so that a long loop starves nothing. */
  yield(): Promise<void>;
}

export const ClockPort: Token<ClockPort> = Symbol('ClockPort');
