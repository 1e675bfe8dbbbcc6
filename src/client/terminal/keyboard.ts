import type { Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import type { ClockPort } from '../../ports/clock.js';
import type { Output } from '../view/display.js';
import { type Key, KeyReader } from './keys.js';
import type { Screen } from './screen.js';

/** Marked pastes, then the two ways to tell Shift-Enter from Enter: xterm's and kitty's. */
const MODES_ON = '\u001b[?2004h\u001b[>4;2m\u001b[>5u';
const MODES_OFF = '\u001b[<u\u001b[>4m\u001b[?2004l';

/** After this long without a key, the user has stopped typing. */
export const TYPING_PAUSE_MS = 1500;
const ENDS_TYPING = ['return', 'escape', 'ctrl-c'];

export interface Terminal {
  readonly input: Readable & { setRawMode(isRaw: boolean): unknown };
  readonly output: Output & Pick<NodeJS.EventEmitter, 'on' | 'off'>;
}

/** What has the keys and the bottom of the window: the prompt, or a question in front of it. */
export interface Focus {
  readonly screen: Screen;
  press(key: Key): void;
  /** Whether it holds a message that is not sent yet. */
  hasDraft?(): boolean;
}

/** Gives the keys to whatever is in front. With nothing there, the terminal is as it was found. */
export class Keyboard {
  private readonly stack: Focus[] = [];
  private readonly decoder = new StringDecoder();
  private readonly reader: KeyReader;
  private isCaptured = false;
  private typingUntil = 0;

  constructor(
    readonly terminal: Terminal,
    private readonly clock: ClockPort,
  ) {
    this.reader = new KeyReader(clock, (key) => this.press(key));
  }

  get isTyping(): boolean {
    return this.clock.now() < this.typingUntil;
  }

  get hasDraft(): boolean {
    return this.stack.some((focus) => focus.hasDraft?.());
  }

  focus(focus: Focus): void {
    this.front?.screen.hold();
    this.stack.push(focus);
    this.resume();
  }

  remove(focus: Focus): void {
    const wasInFront = focus === this.front;
    if (!this.stack.includes(focus)) return;

    this.stack.splice(this.stack.indexOf(focus), 1);
    if (!wasInFront) return;

    this.typingUntil = 0;
    focus.screen.hold();

    if (this.stack.length > 0) this.resume();
    else this.release();
  }

  /** Leaves the terminal as it was found. */
  close(): void {
    this.pause();
    this.stack.length = 0;
  }

  /** For a key that was meant for what is behind. */
  passBack(key: Key): void {
    this.stack.at(-2)?.press(key);
  }

  /** Leaves the terminal to another program for as long as `work` runs. */
  async lend<T>(work: () => Promise<T>): Promise<T> {
    this.pause();

    try {
      return await work();
    } finally {
      this.resume();
    }
  }

  private get front(): Focus | undefined {
    return this.stack.at(-1);
  }

  private press(key: Key): void {
    this.typingUntil = ENDS_TYPING.includes(key.chord) ? 0 : this.clock.now() + TYPING_PAUSE_MS;

    if (key.chord === 'ctrl-z') this.suspend();
    else this.front?.press(key);

    this.front?.screen.refresh();
  }

  private pause(): void {
    this.front?.screen.hold();
    this.release();
  }

  private resume(): void {
    if (!this.front) return;

    this.capture();
    this.front.screen.release();
  }

  private readonly suspend = (): void => {
    if (process.platform === 'win32') return;

    this.pause();
    // This returns when the shell lets the process go on.
    process.kill(process.pid, 'SIGTSTP');
    this.resume();
  };

  private capture(): void {
    const { input, output } = this.terminal;
    if (this.isCaptured) return;

    this.isCaptured = true;
    process.on('exit', this.release).on('SIGTSTP', this.suspend);
    input.setRawMode(true);
    input.on('data', this.receive).resume();
    output.on('resize', this.redraw);
    output.write(MODES_ON);
  }

  private readonly release = (): void => {
    const { input, output } = this.terminal;
    if (!this.isCaptured) return;

    this.isCaptured = false;
    process.off('exit', this.release).off('SIGTSTP', this.suspend);
    output.write(MODES_OFF);
    output.off('resize', this.redraw);
    input.off('data', this.receive).pause();
    input.setRawMode(false);
  };

  private readonly receive = (bytes: Buffer): void => this.reader.push(this.decoder.write(bytes));

  private readonly redraw = (): void => this.front?.screen.draw();
}
