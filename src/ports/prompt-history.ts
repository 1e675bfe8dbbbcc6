export interface HistoryEntry {
  readonly text: string;
  /** The session that it was typed in. The first release did not note that. */
  readonly sessionId?: string;
}

/** What the user has typed into the chat, oldest first. Only they can read it. */
export interface PromptHistoryPort {
  /** Empty if it cannot be read. */
  read(): readonly HistoryEntry[];

  /** Changes that are made at once are all kept. `revise` may be called more than once. */
  change(revise: (entries: readonly HistoryEntry[]) => readonly HistoryEntry[]): Promise<void>;

  /** Removes what was typed in a session. */
  forget(sessionId: string): Promise<void>;
}
