import { createInterface, type Key } from 'node:readline';
import { Sequencer, sleep } from '../../../domain/base/async.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Asker } from '../../ask/asker.js';
import { KeyboardAsker } from '../../ask/keyboard-asker.js';
import type { ClientSetup } from '../../conversation.js';
import { paintFor } from '../../view/layout.js';
import type { ChatConsole, ChatControls } from '../chat-console.js';
import { History } from './history.js';
import { chordOf, PromptEditor } from './prompt-editor.js';
import { Screen, type Frame } from './screen.js';

const MARK_PASTES = '\u001b[?2004h';
const UNMARK_PASTES = '\u001b[?2004l';

/** How long a lone Escape may still turn out to start another key. */
const ESCAPE_MS = 50;

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPINNER_MS = 120;

/** A question waits for a pause in typing, lest a key meant for the prompt answer it. */
const TYPING_PAUSE_MS = 1500;

/** A chat on a terminal: the conversation scrolls by above a prompt that is always open. */
export class TerminalConsole implements ChatConsole {
  readonly isInteractive = true;
  readonly isScripted = false;
  readonly display: Screen;
  readonly asker: Asker;
  private readonly clock: ClockPort;
  private readonly keyboard = new Keyboard((key) => this.press(key));
  private readonly handovers = new Sequencer();
  private readonly closing = new AbortController();
  private chat?: { readonly controls: ChatControls; readonly editor: PromptEditor };
  private typingUntil = 0;
  private stopSpinning?: () => void;

  constructor(private readonly setup: ClientSetup) {
    const { stdin: input, stdout: output, env } = process;

    this.clock = setup.services.clock;
    this.display = new Screen(output, paintFor(output, env), this.clock, () => this.frame());
    this.asker = new KeyboardAsker({ input, output }, (work) => this.handOver(work));
  }

  start(controls: ChatControls): void {
    const history = new History(this.setup.services, () => controls.sessionId());
    const editor = new PromptEditor(controls, history, this.setup.options.cwd, () =>
      this.display.refresh(),
    );

    this.chat = { controls, editor };

    process.stdout.on('resize', this.redraw);
    // Both mean that the terminal has gone.
    process.stdin.on('end', () => controls.exit()).on('error', () => controls.exit());

    this.keyboard.capture();
    this.display.draw();
  }

  handOver<T>(work: () => Promise<T>): Promise<T> {
    return this.handovers.run(async () => {
      while (this.clock.now() < this.typingUntil) {
        await sleep(this.clock, SPINNER_MS, this.closing.signal);
      }

      this.releaseTerminal();

      try {
        return await work();
      } finally {
        this.captureTerminal();
      }
    });
  }

  close(): void {
    this.closing.abort();
    this.stopSpinning?.();
    process.stdout.off('resize', this.redraw);
    this.releaseTerminal();
  }

  private readonly redraw = (): void => this.display.draw();

  private releaseTerminal(): void {
    this.display.hold();
    this.keyboard.release();
  }

  private captureTerminal(): void {
    if (this.closing.signal.aborted) return;

    this.keyboard.capture();
    this.display.release();
  }

  private press(key: Key): void {
    const chord = this.chat?.editor.isPasting ? 'pasted' : chordOf(key);
    const endsTyping = ['return', 'enter', 'escape', 'ctrl-c'].includes(chord);

    this.typingUntil = endsTyping ? 0 : this.clock.now() + TYPING_PAUSE_MS;

    if (chord === 'ctrl-z') this.suspend();
    else if (chord === 'ctrl-l') this.display.clear();
    else this.chat?.editor.press(key);

    this.display.refresh();
  }

  private suspend(): void {
    if (process.platform === 'win32') return;

    this.releaseTerminal();
    // This returns when the shell lets the process go on.
    process.kill(process.pid, 'SIGTSTP');
    this.captureTerminal();
  }

  private frame(): Frame {
    if (!this.chat) return { rows: [''], cursor: { row: 0, column: 0 } };

    const { controls, editor } = this.chat;
    const { paint, width, owesGap } = this.display;
    const spinner = SPINNER.charAt((this.clock.now() / SPINNER_MS) % SPINNER.length);
    const pending = controls.pending(spinner);
    const activity = controls.activity();
    const { draft, suggestions } = editor.layOut(this.display);

    const above = [
      ...(owesGap && pending.length > 0 ? [''] : []),
      ...pending,
      '',
      ...(activity ? [`${paint('cyan', spinner)} ${paint('dim', activity)}`] : []),
      paint('dim', '─'.repeat(width)),
    ];
    const below = suggestions.length > 0 ? suggestions : [paint('dim', controls.status())];

    this.stopSpinning?.();
    if (activity) this.stopSpinning = this.clock.schedule(SPINNER_MS, this.redraw);

    return {
      rows: [...above, ...draft.rows, ...below],
      cursor: { row: above.length + draft.cursor.row, column: draft.cursor.column },
    };
  }
}

/** The terminal's keys, one by one, for as long as they are captured. */
class Keyboard {
  private isCaptured = false;

  constructor(private readonly onKey: (key: Key) => void) {}

  capture(): void {
    const { stdin, stdout } = process;
    if (this.isCaptured) return;

    // The first reader on a stream sets up its key decoding for good, this timeout included.
    createInterface({ input: stdin, terminal: true, escapeCodeTimeout: ESCAPE_MS }).close();

    this.isCaptured = true;
    process.on('exit', this.release);
    stdin.on('keypress', this.receive).setRawMode(true).resume();
    stdout.write(MARK_PASTES);
  }

  readonly release = (): void => {
    if (!this.isCaptured) return;

    this.isCaptured = false;
    process.off('exit', this.release);
    process.stdin.off('keypress', this.receive).setRawMode(false).pause();
    process.stdout.write(UNMARK_PASTES);
  };

  private readonly receive = (_text: unknown, key: Key): void => this.onKey(key);
}
