import type { Display } from '../../base/events/cards.js';
import type { SessionEvent } from '../../base/events/session-event.js';
import { oneLine } from '../../base/text/cut.js';

const MOST_LINES = 20;
const LINE_CHARACTERS = 160;

const MARKS = { running: '…', completed: '✓', failed: '✗', cancelled: '✗', interrupted: '✗' };

interface Line {
  mark: string;
  readonly text: string;
  readonly callId?: string;
}

/** The last things that a subagent said and did, a line each. */
export class ActivityLog {
  private readonly lines: Line[] = [];
  private dropped = 0;

  get isEmpty(): boolean {
    return this.lines.length === 0;
  }

  /** Returns whether the log has changed. */
  note(event: SessionEvent): boolean {
    switch (event.type) {
      case 'tool_called':
        return this.add(MARKS.running, event.card.title, event.card.callId);
      case 'tool_finished':
        return this.mark(event.callId, MARKS[event.status]);
      case 'assistant_message':
        return this.add('›', event.blocks.map((b) => (b.type === 'text' ? b.text : '')).join(''));
      case 'notice':
        return this.add('!', event.notice.title);
      default:
        return false;
    }
  }

  add(mark: string, whole: string, callId?: string): boolean {
    const text = oneLine(whole, LINE_CHARACTERS);
    if (text === '') return false;

    if (this.lines.push({ mark, text, callId }) > MOST_LINES) {
      this.lines.shift();
      this.dropped += 1;
    }

    return true;
  }

  display(): Display[] {
    const earlier = this.dropped > 0 ? [`[… ${this.dropped} earlier steps …]`] : [];
    const lines = this.lines.map(({ mark, text }) => `${mark} ${text}`);

    return this.isEmpty ? [] : [{ type: 'text', text: [...earlier, ...lines].join('\n') }];
  }

  private mark(callId: string, mark: string): boolean {
    const line = this.lines.find((candidate) => candidate.callId === callId);
    if (line) line.mark = mark;

    return line !== undefined;
  }
}
