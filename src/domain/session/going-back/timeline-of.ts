import { gapNotice } from '../../agent/gaps.js';
import type { StoredEvent } from '../../base/events/session-event.js';
import { Timeline } from '../../workspace/timeline.js';
import type { CommandContext } from '../commands/command.js';

async function* changes(
  { history, recorder }: CommandContext,
  knowsOfGaps: boolean,
): AsyncIterable<StoredEvent> {
  let expected = history.changedUpTo;
  let hasTold = knowsOfGaps;

  for await (const record of history.records({ upTo: expected, newestFirst: true })) {
    // A load has told only of the gaps from the last snapshot on.
    if (record.seq < Math.min(expected, history.horizon) && !hasTold) {
      recorder.emit({ type: 'notice', notice: gapNotice() });
      hasTold = true;
    }

    expected = record.seq - 1;
    yield record;
  }
}

/** The session's changes of files. The user is told if some of their records are lost. */
export function timelineOf(context: CommandContext, knowsOfGaps = false): Timeline {
  return new Timeline(changes(context, knowsOfGaps));
}
