import type { CommandRequest } from '../../ports/terminal.js';
import type { Snapshot } from './acp-terminal-calls.js';

/** Turns an editor's cumulative snapshots into the output that is new in each. */
export class SnapshotReader {
  private seen = '';
  private wasTruncated = false;

  constructor(private readonly request: CommandRequest) {}

  get length(): number {
    return this.seen.length;
  }

  take({ output, truncated }: Snapshot, isLast: boolean): void {
    // Zed pads its screen with blank lines, which later output overwrites.
    const trimmed = output.trimEnd();
    const text =
      isLast && trimmed && output.includes('\n', trimmed.length) ? `${trimmed}\n` : trimmed;
    if (text === this.seen && (this.wasTruncated || !truncated)) return;

    const reset = truncated === true || !text.startsWith(this.seen);
    const news = reset ? text : text.slice(this.seen.length);

    this.seen = text;
    this.wasTruncated = truncated === true;
    this.request.onOutput(news, reset);
  }
}
