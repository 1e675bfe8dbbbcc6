import type { HistoryEntry } from '../../../ports/prompt-history.js';
import { CLIENT_LIMITS } from '../../limits.js';
import type { ClientServices } from '../../services.js';
import { sanitize } from '../../view/sanitizer.js';

const { historyEntries, historyEntryCharacters } = CLIENT_LIMITS;

/** Earlier prompts, to step through. They are stored masked, and work unstored too. */
export class History {
  /** Those that are on their way to the store, or could not be put there. */
  private unstored: HistoryEntry[] = [];
  /** Set while the user steps through it. */
  private walk?: { readonly texts: readonly string[]; readonly unsent: string; position: number };

  /** `sessionId` tells which session the next prompt goes to. */
  constructor(
    private readonly services: Pick<ClientServices, 'history' | 'redactor'>,
    private readonly sessionId: () => Promise<string>,
  ) {
    // What was stored before it was known to be a secret is masked now.
    services.history.change((entries) => this.kept(entries)).catch(() => undefined);
  }

  /** Resolves once it is stored, or cannot be. */
  async add(text: string): Promise<void> {
    this.rewind();
    if (text.startsWith(' ') || text.length > historyEntryCharacters) return;

    const waiting = { text };
    this.unstored = [...this.unstored, waiting].slice(-historyEntries);

    try {
      const entry = { text, sessionId: await this.sessionId() };

      await this.services.history.change((entries) => this.kept([...entries, entry]));
      this.unstored = this.unstored.filter((other) => other !== waiting);
    } catch {
      // This chat still recalls it.
    }
  }

  rewind(): void {
    this.walk = undefined;
  }

  /** The entry before or after the one shown. Past the newest is what was being typed. */
  step(direction: -1 | 1, shown: string): string {
    // Read afresh, since a session may have been deleted meanwhile.
    const texts = this.walk?.texts ?? this.texts();
    const { unsent = shown, position: from = texts.length } = this.walk ?? {};
    const position = from + direction;
    if (position < 0 || position > texts.length) return shown;

    this.walk = position === texts.length ? undefined : { texts, unsent, position };

    return texts[position] ?? unsent;
  }

  /** The oldest first. */
  texts(): string[] {
    return this.kept([...this.services.history.read(), ...this.unstored])
      .map(({ text }) => sanitize(text))
      .filter((text, index, all) => text !== '' && text !== all[index - 1]);
  }

  private kept(entries: readonly HistoryEntry[]): HistoryEntry[] {
    return entries
      .map((entry) => ({ ...entry, text: this.services.redactor.text(entry.text) }))
      .filter(({ text, sessionId }, index, all) => {
        const before = all[index - 1];

        return text !== before?.text || sessionId !== before.sessionId;
      })
      .slice(-historyEntries);
  }
}
