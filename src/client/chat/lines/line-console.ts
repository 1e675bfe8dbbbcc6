import { PlainDisplay } from '../../view/plain-display.js';
import type { ChatConsole, ChatControls } from '../chat-console.js';
import { LineAsker } from './line-asker.js';
import { LineReader } from './line-reader.js';

/** A chat without a terminal: each line of input is a prompt, sent when the last has ended. */
export class LineConsole implements ChatConsole {
  readonly isInteractive = false;
  readonly isScripted = !process.stdin.isTTY;
  readonly display: PlainDisplay;
  readonly asker: LineAsker;
  private readonly reader = new LineReader(process.stdin);
  private readonly closing = new AbortController();

  /** With `keepsStdoutFree`, it writes only to stderr. */
  constructor(keepsStdoutFree: boolean) {
    const { stdout, stderr, env } = process;

    this.display = keepsStdoutFree
      ? new PlainDisplay(undefined, stderr, env)
      : new PlainDisplay(stdout, stdout, env);
    this.asker = new LineAsker(this.reader, this.display);
  }

  start(controls: ChatControls): void {
    void this.feed(controls);
  }

  lend<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  close(): void {
    this.closing.abort();
    this.reader.close();
    process.stdin.destroy();
  }

  private async feed(controls: ChatControls): Promise<void> {
    // An empty submission waits for the start, whose questions have first call on the input.
    let line: string | undefined = '';

    while (line !== undefined) {
      await controls.submit(line);
      line = await this.reader.next(this.closing.signal);
    }

    controls.exit();
  }
}
