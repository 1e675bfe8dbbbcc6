import type { ClockPort } from '../../../ports/clock.js';
import { KeyboardAsker } from '../../ask/keyboard-asker.js';
import type { ClientSetup } from '../../conversation.js';
import { type Focus, Keyboard, type Terminal } from '../../terminal/keyboard.js';
import { type Frame, Screen } from '../../terminal/screen.js';
import { paintFor } from '../../view/layout.js';
import type { ChatConsole, ChatControls } from '../chat-console.js';
import { History } from './history.js';
import { ProjectFiles } from './project-files.js';
import { PromptEditor } from './prompt-editor.js';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const SPINNER_MS = 120;

/** The rule, and the line above it that says what is going on. */
const ROWS_ABOVE = 2;

/** A chat on a terminal: the conversation scrolls by above a prompt that is always open. */
export class TerminalConsole implements ChatConsole {
  readonly isInteractive = true;
  readonly isScripted = false;
  readonly display: Screen;
  readonly asker: KeyboardAsker;
  private readonly clock: ClockPort;
  private readonly keyboard: Keyboard;
  private readonly focus: Focus;
  private readonly closing = new AbortController();
  private chat?: { readonly controls: ChatControls; readonly editor: PromptEditor };
  private stopSpinning?: () => void;

  constructor(
    private readonly setup: ClientSetup,
    terminal: Terminal,
  ) {
    const { output } = terminal;

    this.clock = setup.services.clock;
    this.display = new Screen(output, paintFor(output, process.env), this.clock, () =>
      this.frame(),
    );
    this.keyboard = new Keyboard(terminal, this.clock);
    this.asker = new KeyboardAsker(this.keyboard, this.clock);
    this.focus = {
      screen: this.display,
      press: (key) =>
        key.chord === 'ctrl-l' ? this.display.clear() : this.chat?.editor.press(key),
      hasDraft: () => this.chat?.editor.hasDraft === true,
    };
  }

  start(controls: ChatControls): void {
    const { services, options } = this.setup;
    const history = new History(services, () => controls.sessionId());
    const files = new ProjectFiles(options.cwd, services, this.closing.signal);
    const editor = new PromptEditor(controls, history, files, () => this.display.refresh());

    this.chat = { controls, editor };

    // Both mean that the terminal has gone.
    this.keyboard.terminal.input
      .on('end', () => controls.exit())
      .on('error', () => controls.exit());
    this.keyboard.focus(this.focus);
  }

  handOver<T>(work: () => Promise<T>): Promise<T> {
    return this.asker.handOver(work);
  }

  close(): void {
    this.closing.abort();
    this.keyboard.close();
    this.display.hold();
    this.stopSpinning?.();
  }

  private frame(): Frame {
    if (!this.chat) return { rows: [''], cursor: { row: 0, column: 0 } };

    const { controls, editor } = this.chat;
    const { paint, width, height, owesGap } = this.display;
    const spinner = SPINNER.charAt((this.clock.now() / SPINNER_MS) % SPINNER.length);
    const pending = controls.pending(spinner);
    const activity = controls.activity();
    const { draft, below } = editor.layOut(this.display, height - ROWS_ABOVE);

    const above = [
      ...(owesGap && pending.length > 0 ? [''] : []),
      ...pending,
      '',
      ...(activity ? [`${paint('cyan', spinner)} ${paint('dim', activity)}`] : []),
      paint('dim', '─'.repeat(width)),
    ];

    this.stopSpinning?.();
    if (activity) this.stopSpinning = this.clock.schedule(SPINNER_MS, () => this.display.draw());

    return {
      rows: [
        ...above,
        ...draft.rows,
        ...(below.length > 0 ? below : [paint('dim', controls.status())]),
      ],
      cursor: { row: above.length + draft.cursor.row, column: draft.cursor.column },
    };
  }
}
