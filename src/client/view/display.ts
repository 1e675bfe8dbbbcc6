import type { Look } from './layout.js';

export interface Output {
  readonly isTTY?: boolean;
  readonly columns?: number;
  readonly rows?: number;
  write(text: string): unknown;
}

/** A message that arrives in pieces, already free of control sequences. */
export interface TextStream {
  push(text: string): void;
  /** Makes final all that has arrived. */
  end(): void;
  /** The rows that are not final yet, for a display that can redraw. */
  pending(): string[];
}

/** Where the conversation is shown. */
export interface Display extends Look {
  /** Whether unfinished things are redrawn in place. Otherwise this is a log. */
  readonly isLive: boolean;

  /** Adds rows for good. */
  print(rows: readonly string[]): void;
  /** Sets the next rows apart from those before. */
  separate(): void;
  /** Says that something unfinished has changed. */
  refresh(): void;
  openAnswer(): TextStream;
}
