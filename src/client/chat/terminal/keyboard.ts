import { createInterface, type Key } from 'node:readline';

const MARK_PASTES = '\u001b[?2004h';
const UNMARK_PASTES = '\u001b[?2004l';

/** How long a lone Escape may still turn out to start another key. */
const ESCAPE_MS = 50;

/** The terminal's keys, one by one, for as long as they are captured. */
export class Keyboard {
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
