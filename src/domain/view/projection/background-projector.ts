import type { Emit } from '../../../ports/update-sink.js';
import type { BackgroundItem, CommandEnd } from '../../base/events/cards.js';
import type { EventOf } from '../../base/events/session-event.js';
import type { Limits } from '../../base/limits.js';
import { Recent } from '../../base/recent.js';
import { splitText } from '../../base/text/cut.js';
import { UNKNOWN_EXIT } from '../../tools/terminal/ending.js';
import { markBefore } from './live-card.js';
import { textCharacters } from './update-queue.js';

/** What runs in the background, and what its commands print. */
export class BackgroundProjector {
  private listed: readonly BackgroundItem[] = [];
  /** By call. A command may print before it is listed. */
  private readonly nextSequences = new Recent<number>();

  constructor(
    private readonly emit: Emit,
    private readonly limits: Limits,
  ) {}

  /** A command can leave the list without a word of its end, as when its session closes. */
  list(work: readonly BackgroundItem[], known?: CommandEnd): void {
    const gone = this.listed.filter((item) => work.every(({ callId }) => callId !== item.callId));
    if (gone.length === 0 && work.length === this.listed.length) return;

    const ended = gone
      .filter(({ kind }) => kind === 'command')
      .map(({ callId }) => (known?.callId === callId ? known : { callId, exit: UNKNOWN_EXIT }));

    this.listed = work;
    this.emit({ type: 'background', work, ended });
  }

  print({ callId, output }: EventOf<'background_output'>): void {
    const marked = markBefore(output, this.nextSequences.get(callId) ?? 0) + output.text;

    this.nextSequences.set(callId, output.sequence + 1);

    for (const text of splitText(marked, textCharacters(this.limits))) {
      this.emit({ type: 'background_output', callId, text });
    }
  }
}
