import type { TerminalExitStatus, ToolKind } from '@agentclientprotocol/sdk/unstable';
import { Recent } from '../../domain/base/recent.js';
import { CardView } from './card-view.js';
import { Card, type CardMeta, readCardMeta } from './card.js';
import type { Display } from './display.js';
import { firstRows } from './layout.js';
import { type TerminalTail, TerminalTails } from './terminal-tails.js';
import type { CallPatch, TerminalChange } from './updates.js';

const LIVE_ROWS = 16;
const LOGGED_LINES = 200;
const REMEMBERED_CARDS = 4096;

/** The calls whose start is worth a line in a log. */
const SLOW_KINDS: readonly ToolKind[] = ['execute', 'fetch', 'other'];

/** The cards that are still open. A card is printed for good when it ends. */
export class OpenCards {
  private readonly open = new Map<string, Card>();
  /** The titles of the cards that have ended. */
  private readonly finished = new Recent<string>(REMEMBERED_CARDS);
  private readonly tails = new TerminalTails();
  private readonly view: CardView;

  constructor(
    private readonly display: Display,
    cwd: string,
    private readonly print: (rows: readonly string[]) => void,
  ) {
    this.view = new CardView(display, cwd, this.tails);
  }

  get openIds(): readonly string[] {
    return [...this.open.keys()];
  }

  /** Some agents use an id again in a later turn. */
  begin(call: CallPatch): void {
    this.finished.delete(call.toolCallId);
    if (this.open.get(call.toolCallId)?.isBorrowed) this.open.delete(call.toolCallId);
    this.update(call);
  }

  update(update: CallPatch): void {
    if (this.finished.has(update.toolCallId)) {
      this.feedTerminals(readCardMeta(update._meta));
      return;
    }

    const card = this.merge(update);

    if (card.isFinished) this.finish(update.toolCallId, card);
    else this.showProgress(card);
  }

  /** Prints the whole of a call that needs approval. */
  present(call: CallPatch): Card {
    const card = this.takeRequest(call);

    card.presentedRows = this.view.whole(card);
    this.print(card.presentedRows);
    card.presentedText = card.text;

    return card;
  }

  /** Takes a request into its card, without printing the card. */
  takeRequest(call: CallPatch): Card {
    const card = this.merge(call);

    // A background command asks on the card of its finished call.
    card.isBorrowed ||= call.question
      ? call.question.standsAlone || this.finished.has(call.toolCallId)
      : this.finished.get(call.toolCallId) === card.title;
    this.finished.delete(call.toolCallId);

    return card;
  }

  private merge(update: CallPatch): Card {
    const card = this.open.get(update.toolCallId) ?? new Card();
    const meta = readCardMeta(update._meta);

    this.open.set(update.toolCallId, card);
    card.merge(update, meta);
    this.feedTerminals(meta);

    return card;
  }

  changeTerminal({ terminalId, restarts, text, exitStatus }: TerminalChange): void {
    if (restarts) this.tails.of(terminalId).restart();
    if (text !== '') this.append(terminalId, text);
    if (exitStatus) this.exit(terminalId, exitStatus);
  }

  append(terminalId: string, text: string): void {
    this.tails.of(terminalId).append(text);

    for (const card of this.open.values()) {
      if (card.terminalIds.has(terminalId)) this.showProgress(card);
    }
  }

  exit(terminalId: string, status: TerminalExitStatus): void {
    const terminal = this.tails.of(terminalId);

    terminal.exitStatus = status;
    this.printLateOutput(terminal);
  }

  /** Ends cards that the agent left open. */
  interrupt(ids = this.openIds, status: 'interrupted' | 'left' = 'interrupted'): void {
    for (const id of ids) {
      const card = this.open.get(id);

      // What runs in the background may ask beyond the end of a turn.
      if (!card || (card.isAsked && card.status === 'in_progress')) continue;

      if (!card.isFinished) card.status = status;
      this.finish(id, card);
    }
  }

  /** Shows what commands have printed since their cards ended. */
  catchUp(): void {
    for (const terminal of this.tails.all) this.printLateOutput(terminal);
  }

  pending(spinner: string): string[] {
    const cards = [...this.open.values()].slice(0, LIVE_ROWS);
    const rows = cards.flatMap((card) => this.view.running(card, spinner));

    return firstRows(rows, LIVE_ROWS, this.display.paint);
  }

  private feedTerminals({ terminal_output: output, terminal_exit: exit }: CardMeta): void {
    if (output) this.tails.of(output.terminal_id).append(output.data);
    if (exit) this.exit(exit.terminal_id, { exitCode: exit.exit_code, signal: exit.signal });
  }

  /** Only at the command's or the turn's end, so that a busy server does not cut up an answer. */
  private printLateOutput(terminal: TerminalTail): void {
    const rows = this.view.lateOutput(terminal);
    if (rows.length === 0) return;

    this.print(rows);
    terminal.markPrinted();
  }

  private showProgress(card: Card): void {
    this.display.refresh();

    if (this.display.isLive || card.isBorrowed) return;

    const terminals = this.view.terminalsOf(card);
    const isSlow = card.status === 'in_progress' && SLOW_KINDS.includes(card.kind);
    if (!isSlow && terminals.every(({ lineCount }) => lineCount === 0)) return;

    if (!card.wasAnnounced) this.print(this.view.heading(card, this.display.paint('cyan', '▸')));
    card.wasAnnounced = true;

    for (const terminal of terminals) {
      const lines = terminal.unprinted();
      const hasGap = terminal.printedCount + lines.length < terminal.lineCount;
      if (hasGap || terminal.lineCount > LOGGED_LINES) continue;

      this.print(this.view.output(lines));
      terminal.printedCount = terminal.lineCount;
    }
  }

  private runningEdit(): Card | undefined {
    return [...this.open.values()].findLast(
      ({ kind, status }) => kind === 'edit' && status === 'in_progress',
    );
  }

  private finish(id: string, card: Card): void {
    this.open.delete(id);
    this.finished.set(id, card.title);

    if (card.isBorrowed) {
      this.display.refresh();
      return;
    }

    const rows = [...this.view.finished(card), ...card.hookRows];
    const edit = card.name === 'hook' ? this.runningEdit() : undefined;

    // An edit's card ends only after its hooks, but the edit came first.
    if (edit) edit.hookRows.push(...rows);
    else this.print(rows);

    for (const terminal of this.view.terminalsOf(card)) {
      terminal.markPrinted();
      terminal.endedTitle = card.title;
    }
  }
}
