import { abortable, Deferred, sleep, waitAtMost } from '../../base/async.js';
import { head, tail } from '../../base/text/cut.js';
import type { ToolContext } from '../tool.js';
import type { LinePattern } from './line-pattern.js';
import { CommandOutput, type OutputCapture } from './output.js';

/** A pattern is tried on this much at a time, and then others get their turn. */
const SLICE_CHARACTERS = 4096;

/** How much of a line that a slice cuts is tried again with the next. */
const OVERLAP_CHARACTERS = 1024;

/** Keeps `^` and `$` from matching where a line was cut. */
const CUT_MARK = '…';

/** What is on the screen is searched anew each time, so not for every chunk. */
const PAUSE_MS = 50;

/** Output that is already there is searched for this long after the wait is over. */
const OVERTIME_MS = 1000;

/** Enough of what was read to know it when a terminal sends all of its output anew. */
const LANDMARK_CHARACTERS = 200;

type Waiter = Pick<ToolContext, 'clock' | 'signal'>;

export interface Finding {
  readonly line?: string;
  /** Some output came too fast, or was too much, to be searched. */
  readonly isPartial: boolean;
}

/** Follows one capture as it grows, looking for a line. */
class LineSearch {
  isPartial = false;

  private offset = 0;
  private lineStart = '';

  constructor(
    readonly capture: OutputCapture,
    private readonly pattern: LinePattern,
    private readonly waiter: Waiter,
    private readonly giveUpAt: number,
  ) {}

  /** Searches what is new, and then what a program may yet redraw. */
  async find(onScreen: () => string): Promise<string | undefined> {
    while (this.offset < this.capture.length && this.hasTime()) {
      const { start, text } = await this.capture.textFrom(this.offset);

      this.isPartial ||= start > this.offset;
      this.offset = start + text.length;

      const line = await this.search(text);
      if (line !== undefined) return line;
    }

    const { lineStart } = this;
    const line = await this.search(onScreen());
    this.lineStart = lineStart;

    return line;
  }

  private async search(text: string): Promise<string | undefined> {
    for (let at = 0; at < text.length && this.hasTime();) {
      const most = head(text.slice(at), SLICE_CHARACTERS);
      const isLast = at + most.length === text.length;
      const lines = isLast ? most : most.slice(0, most.lastIndexOf('\n') + 1) || most;
      const slice = this.lineStart + lines;
      const open = slice.slice(slice.lastIndexOf('\n') + 1);

      const line = this.pattern.lineIn(open && !isLast ? slice + CUT_MARK : slice);
      if (line !== undefined) return line;

      at += lines.length;
      this.lineStart =
        open.length > OVERLAP_CHARACTERS ? CUT_MARK + tail(open, OVERLAP_CHARACTERS) : open;
      await this.waiter.clock.yield();
    }

    return undefined;
  }

  private hasTime(): boolean {
    const isLate = this.waiter.clock.now() > this.giveUpAt;

    this.waiter.signal.throwIfAborted();
    this.isPartial ||= isLate;

    return !isLate;
  }
}

/** What a background command has printed since it was last read. */
export class UnreadOutput extends CommandOutput {
  private arrival = new Deferred();
  private isClosed = false;
  /** How much the terminal has sent, and how much of that was read. */
  private printed = { length: 0, end: '' };
  private read = { length: 0, end: '' };

  override add(text: string, reset: boolean): void {
    const before = reset ? { length: 0, end: '' } : this.printed;
    const isRepeat =
      reset && text.startsWith(this.read.end, this.read.length - this.read.end.length);

    this.printed = {
      length: before.length + text.length,
      end: tail(before.end + tail(text, LANDMARK_CHARACTERS), LANDMARK_CHARACTERS),
    };

    super.add(isRepeat ? text.slice(this.read.length) : text, reset);
    this.wake();
  }

  /** No more is to come. */
  close(): void {
    this.isClosed = true;
    this.wake();
  }

  take(): Promise<string> {
    const { length, end } = this.printed;

    // The last line may still be redrawn.
    const lines = end.slice(0, end.lastIndexOf('\n') + 1);
    this.read = { length: lines ? length - end.length + lines.length : 0, end: lines };

    const excerpt = this.excerpt();
    this.startAnew();

    return excerpt;
  }

  /** Waits until there is something to read, but no longer than `ms`. */
  async waitForAny(ms: number, waiter: Waiter): Promise<void> {
    if (!this.isClosed && this.isEmpty) await this.waitForNews(this.arrival, ms, waiter);
  }

  /** Waits for a line that matches or for the end, but no longer than `ms`. */
  async waitForLine(pattern: LinePattern, ms: number, waiter: Waiter): Promise<Finding> {
    const { clock, signal } = waiter;
    const until = clock.now() + ms;
    let search: LineSearch | undefined;

    for (;;) {
      const { arrival, capture, isClosed } = this;
      const isLast = isClosed || clock.now() >= until;

      if (search?.capture !== capture) {
        search = new LineSearch(capture, pattern, waiter, until + OVERTIME_MS);
      }

      const line = await search.find(() => this.onScreen);
      if (line !== undefined || isLast) return { line, isPartial: search.isPartial };

      await this.waitForNews(arrival, until - clock.now(), waiter);
      if (!this.isClosed && clock.now() < until) await sleep(clock, PAUSE_MS, signal);
    }
  }

  private async waitForNews(news: Deferred, ms: number, { clock, signal }: Waiter): Promise<void> {
    await waitAtMost(clock, Math.max(0, ms), abortable(news.promise, signal));
    signal.throwIfAborted();
  }

  private wake(): void {
    this.arrival.resolve();
    this.arrival = new Deferred();
  }
}
