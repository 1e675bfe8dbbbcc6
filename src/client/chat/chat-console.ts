import type { Asker } from '../ask/asker.js';
import type { SignInConsole } from '../ask/sign-in.js';
import type { Display } from '../view/display.js';

export interface CommandHint {
  readonly name: string;
  readonly description: string;
}

/** The chat, as a console sees it. */
export interface ChatControls {
  /** Resolves when the work that the text started is over. Never rejects. */
  submit(text: string): Promise<void>;
  /** Stops the session's turn, or offers to rewind if there is none and it is repeated. */
  escape(): void;
  /** Stops the turn too, but leaves the chat if there is none and it is repeated. */
  interrupt(): void;
  nextMode(): void;
  exit(): void;

  /** The session that text which is submitted now goes to. Rejects if none could be opened. */
  sessionId(): Promise<string>;
  commands(): readonly CommandHint[];
  /** The rows that may still change. */
  pending(spinner: string): string[];
  /** What the chat is waiting for, if anything. */
  activity(): string | undefined;
  /** The session's settings and usage, in one line. */
  status(): string;
}

/** The user's end of a chat: a terminal, or plain lines. */
export interface ChatConsole extends SignInConsole {
  readonly display: Display;
  readonly asker: Asker;
  /** Whether the input comes from a pipe or a file, and so goes on without a person. */
  readonly isScripted: boolean;

  start(controls: ChatControls): void;
  /** Leaves the terminal as it was found. */
  close(): void;
}
