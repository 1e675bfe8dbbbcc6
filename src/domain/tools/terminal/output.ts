import { sleep } from '../../base/async.js';
import type { OutputChunk } from '../../base/events/cards.js';
import { head, tail } from '../../base/text/cut.js';
import { type Redactor, StreamedText } from '../../base/text/redactor.js';
import { type ExcerptSize, type Kept, type KeptFile, lineEndsIn } from '../kept-output.js';
import type { ToolContext } from '../tool.js';
import { plainLines, PlainText } from './plain-text.js';

/**
 * The latest characters of a stream. Chunks are joined only when read: copying each one of a flood
 * would make more garbage than the flood itself.
 */
class TextTail {
  /** The characters added since it was last cleared, whether or not they are still held. */
  total = 0;
  private older: string[] = [];
  private newer: string[] = [];
  private newerLength = 0;

  constructor(private readonly capacity: number) {}

  add(text: string): void {
    if (text === '') return;

    this.total += text.length;
    this.newer.push(text);
    this.newerLength += text.length;

    if (this.newerLength > this.capacity) {
      this.older = this.newer;
      this.newer = [];
      this.newerLength = 0;
    }
  }

  /** At most `length` characters, which must be within the capacity. */
  last(length: number): string {
    return tail([...this.older, ...this.newer].join(''), length);
  }

  clear(): void {
    this.older = [];
    this.newer = [];
    this.newerLength = 0;
    this.total = 0;
  }
}

/** A cut moves this far at most to fall between two lines. */
const LINE_REACH = 200;

const INCOMPLETE =
  '[The terminal rewrote or dropped some output, so this may be incomplete. To see all of it, redirect it to a file.]';

function toLastLineEnd(text: string): string {
  const end = text.lastIndexOf('\n') + 1;

  return end > 0 && text.length - end <= LINE_REACH ? text.slice(0, end) : text;
}

function fromFirstLineStart(text: string): string {
  const start = text.indexOf('\n') + 1;

  return start < text.length && start <= LINE_REACH ? text.slice(start) : text;
}

interface Ends {
  readonly start: string;
  readonly end: string;
}

/** It comes last, where it outlasts any later cut in the middle. */
function keptNote(kept: Kept, { start, end }: Ends, isEndWhole: boolean): string {
  if (kept.type === 'lost') {
    const reason = kept.reason ? ` ${kept.reason}` : '';

    return `[What was cut is not kept.${reason} If you need it, ask for less or send the output to a file.]`;
  }

  const first = lineEndsIn(start) + 1;
  const last = Math.max(first, kept.lineEnds - lineEndsIn(end) + (isEndWhole ? 0 : 1));
  const lines = first === last ? `part of line ${first}` : `lines ${first}-${last}`;
  const gap = kept.gap
    ? ` It was too long to keep whole: ${kept.gap.characters} characters are missing at line ${kept.gap.line}.`
    : '';

  return `[Cut: ${lines} of ${kept.path} (search or read that file rather than repeat the call).${gap}]`;
}

/** Plain text of any length, in constant memory: its two ends are held, and a file gets the rest. */
export class OutputCapture {
  private start = '';
  private readonly end: TextTail;
  private readonly endLength: number;

  constructor(
    private readonly size: ExcerptSize,
    private readonly file: KeptFile,
  ) {
    this.endLength = Math.max(size.characters + 1, file.endLength);
    this.end = new TextTail(this.endLength);
  }

  get length(): number {
    return this.end.total;
  }

  /** Whether `text` leaves something out. */
  get isCut(): boolean {
    return this.length > this.size.characters;
  }

  add(text: string): void {
    this.start += text.slice(0, this.size.characters - this.start.length);
    this.end.add(text);
    this.file.add(text);
  }

  discard(): void {
    this.file.discard();
  }

  /** Some of the text from `offset` on, or from a later `start` if that part is gone. */
  async textFrom(offset: number): Promise<{ start: number; text: string }> {
    const isHeld = this.length - offset <= this.endLength;
    const stored = isHeld ? undefined : await this.file.textFrom(offset);
    if (stored) return { start: offset, text: stored };

    const text = this.end.last(Math.min(this.length - offset, this.endLength));

    return { start: this.length - text.length, text };
  }

  /** The text within the excerpt's size, or a smaller one. */
  text(most = this.size.characters): string {
    const budget = Math.min(most, this.size.characters);
    if (this.length <= budget) return this.start.trimEnd();

    const { start, end } = this.ends(budget);
    const marker = `[… ${this.length - start.length - end.length} of ${this.length} characters cut …]`;

    return joined(start.trimEnd(), marker, end.trimEnd());
  }

  /** Ends the capture. The text, and where to find what it leaves out. */
  async excerpt(): Promise<string> {
    if (!this.isCut) {
      this.discard();

      return this.text();
    }

    const ends = this.ends(this.size.characters);
    const isEndWhole = this.end.last(ends.end.length + 1).startsWith('\n');
    const kept = await this.file.close(this.length, this.end.last(this.endLength));

    return joined(this.text(), keptNote(kept, ends, isEndWhole));
  }

  private ends(budget: number): Ends {
    const startLength = Math.floor(budget * (this.size.startShare ?? 1 / 3));

    return {
      start: toLastLineEnd(head(this.start, startLength)),
      end: fromFirstLineStart(this.end.last(budget - startLength)),
    };
  }
}

function joined(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n');
}

type Keeper = Pick<ToolContext, 'outputs' | 'redactor' | 'limits'>;

/** A command's output on its way to the model: folded, masked, cut and kept. */
export class CommandOutput {
  protected capture: OutputCapture;
  protected isEmpty = true;

  private readonly redactor: Redactor;
  private readonly newCapture: () => OutputCapture;
  private screen = this.newScreen();
  /** Taking colours out can put a secret together that was not found before. */
  private readonly masked: StreamedText;
  private isIncomplete = false;
  private ending?: Promise<string>;

  constructor({ outputs, redactor, limits }: Keeper) {
    const size = { characters: limits.commandOutputCharacters };

    this.redactor = redactor;
    this.masked = new StreamedText(redactor);
    this.newCapture = () => new OutputCapture(size, outputs.newFile());
    this.capture = this.newCapture();
  }

  /** What the capture does not have yet, since it may still be redrawn. */
  protected get onScreen(): string {
    return this.redactor.text(this.screen.text);
  }

  add(text: string, reset: boolean): void {
    if (this.ending) return;

    if (reset) {
      this.capture.discard();
      this.masked.release();
      this.screen = this.newScreen();
      this.startAnew();
      this.isIncomplete = true;
    }

    this.isEmpty &&= text === '';
    this.screen.push(text);
  }

  /** What the model gets. Nothing is added after it. Never rejects. */
  excerpt(): Promise<string> {
    const warning = this.isIncomplete ? INCOMPLETE : '';

    this.screen.flush();
    this.capture.add(this.masked.release());

    return (this.ending ??= this.capture.excerpt().then((text) => joined(text, warning)));
  }

  /** What a card with this much room shows, once the excerpt is made. */
  shown(room: number): string {
    const { capture } = this;

    return joined(
      capture.text(capture.isCut ? room : undefined),
      this.isIncomplete ? INCOMPLETE : '',
    );
  }

  protected startAnew(): void {
    this.capture = this.newCapture();
    this.isEmpty = true;
    this.isIncomplete = false;
    this.ending = undefined;
  }

  private newScreen(): PlainText {
    return new PlainText((text) => this.capture.add(this.masked.push(text)));
  }
}

const PAUSE_MS = 100;

type Pacing = Pick<ToolContext, 'clock' | 'limits' | 'recorder' | 'redactor'>;

/**
 * Shows a running command's output: the first at once, then ten times a second. Of a
 * flood only the latest part is shown, and a jump in the sequence marks what was left out.
 */
export class LiveOutput {
  private readonly closing = new AbortController();
  private readonly pending: TextTail;
  private isReset = false;
  private isPaused = false;
  private sequence = 0;
  private allowance: number;
  private refilledAt: number;

  constructor(
    private readonly context: Pacing,
    private readonly send: (output: OutputChunk) => void,
  ) {
    this.pending = new TextTail(context.limits.liveOutputBurstCharacters);
    this.allowance = context.limits.liveOutputBurstCharacters;
    this.refilledAt = context.clock.now();
  }

  add(text: string, reset: boolean): void {
    if (this.closing.signal.aborted) return;

    if (reset) {
      this.pending.clear();
      this.isReset = true;
    }

    this.pending.add(text);
    if (!this.isPaused) void this.showUntilQuiet();
  }

  /** Shows what is left, and nothing after that. */
  close(): void {
    this.closing.abort();
    if (this.hasNews) this.show(this.context.limits.liveOutputBurstCharacters);
  }

  private get hasNews(): boolean {
    return this.pending.total > 0 || this.isReset;
  }

  private async showUntilQuiet(): Promise<void> {
    const { signal } = this.closing;
    this.isPaused = true;

    try {
      while (this.hasNews) {
        this.show(this.refill());
        await sleep(this.context.clock, PAUSE_MS, signal);
        await this.context.recorder.room(signal);
      }

      this.isPaused = false;
    } catch {
      // Closed, or nobody is listening any more. The result still carries the output.
    }
  }

  private refill(): number {
    const { clock, limits } = this.context;
    const seconds = Math.max(0, clock.now() - this.refilledAt) / 1000;
    const earned = Math.floor(seconds * limits.liveOutputCharactersPerSecond);

    this.refilledAt = clock.now();
    this.allowance = Math.min(limits.liveOutputBurstCharacters, this.allowance + earned);

    return this.allowance;
  }

  private show(length: number): void {
    const text = this.pending.last(length);
    const hasGap = text.length < this.pending.total;
    const sequence = this.sequence + (hasGap ? 1 : 0);
    const output = { sequence, text: this.masked(text), ...(this.isReset && { reset: true }) };

    this.sequence = sequence + 1;
    this.allowance -= text.length;
    this.pending.clear();
    this.isReset = false;
    this.send(output);
  }

  /** Colours within a secret, as `grep` puts them, hide it from a search but not from the eye. */
  private masked(text: string): string {
    const plain = plainLines(text);
    const masked = this.context.redactor.text(plain);

    return masked === plain ? text : masked;
  }
}
