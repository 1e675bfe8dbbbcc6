import type {
  CardContent,
  CardHeader,
  CardStatus,
  FinalStatus,
  Update,
} from '../../../ports/update-sink.js';
import type { Display, ExitStatus, OutputChunk } from '../../base/events/cards.js';
import type { Limits } from '../../base/limits.js';
import { endsInHalfPair, head, tail } from '../../base/text/cut.js';
import { digest } from '../../base/text/digest.js';
import { approximateSize } from '../../base/text/size.js';
import { fenced, outputBudget, prose, resultContent } from './card-content.js';

/** The start and the end of a growing text, in constant memory, however it arrives. */
class OutputWindow {
  private start = '';
  private rest: string[] = [];
  private restLength = 0;
  private total = 0;

  constructor(
    private readonly budget: number,
    private readonly maxChunks: number,
  ) {}

  /** The characters held. */
  get size(): number {
    return this.start.length + this.restLength;
  }

  append(text: string): void {
    const room = this.budget - this.start.length;
    this.total += text.length;
    this.start += text.slice(0, room);
    if (text.length <= room) return;

    this.rest.push(text.slice(room));
    this.restLength += text.length - room;

    if (this.restLength > this.budget || this.rest.length >= this.maxChunks) {
      const kept = this.rest.join('').slice(-this.budget);

      this.rest = [kept];
      this.restLength = kept.length;
    }
  }

  /** All of the text, or a third of the budget from its start and the rest from its end. */
  text(): string {
    if (this.total <= this.budget) return this.start;

    const marker = (count: number): string => `\n[… ${count} characters cut …]\n`;
    const room = Math.max(0, this.budget - marker(this.total).length);
    const first = head(this.start, Math.floor(room / 3));
    const last = tail(this.start + this.rest.join(''), room - first.length);

    return first + marker(this.total - first.length - last.length) + last;
  }
}

/**
 * Output on its way to a display terminal. A flood is thinned out: once a card's allowance is
 * spent, each snapshot carries no more than a card's text would.
 */
class TerminalFeed {
  private waiting: OutputWindow | undefined;
  private fed = 0;
  private halfPair = '';

  constructor(private readonly limits: Limits) {}

  get size(): number {
    return this.waiting?.size ?? 0;
  }

  append(text: string): void {
    const { cardCharacters, cardDisplayCharacters, cardChunks } = this.limits;
    const budget = Math.max(cardDisplayCharacters, Math.floor((cardCharacters - this.fed) / 2));

    this.waiting ??= new OutputWindow(budget, cardChunks);
    this.waiting.append(text);
  }

  /** What has arrived since the last call. */
  take(): string {
    const text = this.halfPair + (this.waiting?.text() ?? '');

    this.waiting = undefined;
    this.halfPair = endsInHalfPair(text) ? text.slice(-1) : '';
    this.fed += text.length;

    return text.slice(0, text.length - this.halfPair.length);
  }
}

const PREVIEW_LABEL = 'Preview: the arguments are still arriving.';
const GAP = '\n[… some output is missing …]\n';
const RESTART = '\n[… the output starts over …]\n';

/** What says that output does not carry on from before. A terminal cannot take back what it has shown. */
export function markBefore({ sequence, reset }: OutputChunk, expected: number): string {
  if (reset) return sequence > 0 ? RESTART : '';

  return sequence > expected ? GAP : '';
}

/** What a running card shows below its title: streaming arguments, a display, live output. */
class CardBody {
  /** Whether the display is one that only the editor still has. */
  isDisplayDropped = false;

  private preview: OutputWindow | undefined;
  private display: readonly CardContent[] = [];
  private displaySize = 0;
  private output: OutputWindow | undefined;
  private nextSequence = 0;
  private terminalId: string | undefined;
  private feed: TerminalFeed | undefined;
  private subagentId: string | undefined;

  constructor(private readonly limits: Limits) {}

  /** The characters held. */
  get size(): number {
    const windows = [this.preview, this.output, this.feed];

    return windows.reduce((sum, window) => sum + (window?.size ?? 0), this.displaySize);
  }

  get isFed(): boolean {
    return this.feed !== undefined;
  }

  addArguments(text: string): void {
    this.preview ??= this.newWindow();
    this.preview.append(text);
  }

  endArguments(): void {
    this.preview = undefined;
  }

  embedTerminal(terminalId: string): void {
    this.terminalId = terminalId;
  }

  /** From now on output goes to a terminal that Berth feeds. */
  feedTerminal(terminalId: string): void {
    this.terminalId = terminalId;
    this.feed = new TerminalFeed(this.limits);
  }

  linkSubagent(agentId: string): void {
    this.subagentId = agentId;
  }

  addOutput(chunk: OutputChunk): void {
    const { sequence, text, reset } = chunk;
    if (sequence < this.nextSequence && !reset) return;

    const mark = markBefore(chunk, this.nextSequence);
    this.nextSequence = sequence + 1;

    if (this.feed) {
      this.feed.append(mark + text);
      return;
    }

    if (reset || !this.output) this.output = this.newWindow();
    this.output.append(reset ? text : mark + text);
  }

  setDisplay(display: readonly Display[]): void {
    this.display = resultContent(display, this.limits);
    this.displaySize = approximateSize(this.display);
    this.isDisplayDropped = false;
    this.output = undefined;
  }

  /** Lets go of a display that the editor already has. */
  dropDisplay(): void {
    this.display = [];
    this.displaySize = 0;
    this.isDisplayDropped = true;
  }

  /** A terminal that showed a command through to its exit is not repeated as text. */
  setResult(display: readonly Display[], hasExited: boolean): void {
    const hasShown = this.feed ? this.nextSequence > 0 : this.terminalId !== undefined;
    const isInTerminal = hasExited && hasShown;

    this.setDisplay(isInTerminal ? display.filter(({ type }) => type !== 'text') : display);
  }

  takeTerminalOutput(): string {
    return this.feed?.take() ?? '';
  }

  content(): CardContent[] {
    const { preview, terminalId, subagentId } = this;
    if (preview) return [prose(PREVIEW_LABEL), fenced(preview.text())];

    const content: CardContent[] = [];
    const output = terminalId === undefined ? this.output?.text() : undefined;

    if (subagentId !== undefined) content.push({ type: 'subagent', agentId: subagentId });
    if (terminalId !== undefined) content.push({ type: 'terminal', terminalId });

    return [...content, ...this.display, ...(output ? [fenced(output)] : [])];
  }

  private newWindow(): OutputWindow {
    return new OutputWindow(outputBudget(this.limits), this.limits.cardChunks);
  }
}

/** Whose card it is. */
export interface CardOrigin {
  /** The subagent whose end also ends the card. */
  readonly owner?: string;
  /** The subagent on whose own transcript the card stands. */
  readonly agentId?: string;
}

export interface CardEnding {
  readonly status: FinalStatus;
  readonly note?: string;
  readonly exit?: ExitStatus;
}

export function digestOf(content: readonly CardContent[]): string {
  return digest(JSON.stringify(content));
}

/** A card that has not ended. It knows what the editor has, and so what is news. */
export class LiveCard {
  readonly body: CardBody;
  status: CardStatus = 'pending';
  /** Whether the call itself is known, rather than only its arguments or its output. */
  isIntroduced = false;
  private terminalCwd: string | undefined;
  private sent: { header: CardHeader; status?: CardStatus; content: string } | undefined;

  constructor(
    readonly callId: string,
    public header: CardHeader,
    readonly origin: CardOrigin,
    private readonly limits: Limits,
  ) {
    this.body = new CardBody(limits);
  }

  get isAnnounced(): boolean {
    return this.sent !== undefined;
  }

  /** The digest of the content that the editor has. */
  get shown(): string {
    return this.sent?.content ?? '';
  }

  /** Possible only before the card is announced. */
  useDisplayTerminal(cwd: string): void {
    this.terminalCwd = cwd;
    this.body.feedTerminal(this.callId);
  }

  /** The editor shows something else by now, so the next snapshot repeats what it had. */
  markOverwritten({ header }: { readonly header: boolean }): void {
    if (this.sent) this.sent.content = '';
    if (header) this.header = { ...this.header };
  }

  /** An editor sets a status of its own when a request is answered. */
  markAnswered(): void {
    if (this.sent) this.sent = { header: this.sent.header, content: '' };
  }

  content(ending?: CardEnding): CardContent[] {
    return [...this.body.content(), ...(ending?.note ? [prose(ending.note)] : [])];
  }

  /** The updates that bring the editor up to date. */
  snapshot(ending?: CardEnding): Update[] {
    const { callId, header, sent, terminalCwd } = this;
    const { agentId } = this.origin;
    const status = ending?.status ?? this.status;
    const content = this.content(ending);
    const keepsContent =
      content.length === 0 && (this.body.isDisplayDropped || ending !== undefined);
    const shown = keepsContent ? this.shown : digestOf(content);

    if (this.body.size > this.limits.cardCharacters) this.body.dropDisplay();
    this.sent = { header, status, content: shown };

    if (!sent) {
      const terminal = terminalCwd !== undefined && { displayTerminal: { cwd: terminalCwd } };

      return [{ type: 'card_opened', agentId, callId, header, status, content, ...terminal }];
    }

    const terminalOutput = this.body.takeTerminalOutput();
    const news = {
      ...(header !== sent.header && { header }),
      ...(status !== sent.status && { status }),
      ...(shown !== sent.content && { content }),
      ...(terminalOutput !== '' && { terminalOutput }),
      ...(ending &&
        this.body.isFed && { terminalExit: ending.exit ?? { code: null, signal: null } }),
    };

    return Object.keys(news).length > 0 ? [{ type: 'card_changed', agentId, callId, ...news }] : [];
  }
}
