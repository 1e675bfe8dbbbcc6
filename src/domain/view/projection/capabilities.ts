/** What an editor has declared that it can show. */
export interface EditorCapabilities {
  /** It runs commands in terminals of its own, which a card can embed. */
  readonly terminal: boolean;
  /** It can show a terminal that Berth feeds. */
  readonly displayTerminal: boolean;
  readonly notices: boolean;
  readonly compaction: boolean;
  /** It takes plans that have an id. */
  readonly planUpdates: boolean;
  readonly subagents: boolean;
}
