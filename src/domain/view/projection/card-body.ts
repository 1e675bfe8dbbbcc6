import type { CardContent } from '../../../ports/update-sink.js';
import type { Display, ToolProgress } from '../../base/events/cards.js';
import type { Limits } from '../../base/limits.js';
import { approximateSize } from '../../base/text/size.js';
import { fenced, outputBudget, prose, resultContent } from './card-content.js';
import { OutputWindow } from './output-window.js';
import { TerminalFeed } from './terminal-feed.js';

const PREVIEW_LABEL = 'Preview: the arguments are still arriving.';
const GAP = '\n[… some output is missing …]\n';
const RESTART = '\n[… the output starts over …]\n';

/** What a running card shows below its title: streaming arguments, a display, live output. */
export class CardBody {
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

  addOutput({ sequence, text, reset }: NonNullable<ToolProgress['output']>): void {
    if (sequence < this.nextSequence && !reset) return;

    const gap = sequence > this.nextSequence && !reset ? GAP : '';
    this.nextSequence = sequence + 1;

    // A terminal cannot take back what it has shown.
    if (this.feed) {
      this.feed.append((reset && sequence > 0 ? RESTART : gap) + text);
      return;
    }

    if (reset || !this.output) this.output = this.newWindow();
    this.output.append(gap + text);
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
