import type { SessionEvent } from '../../base/events/session-event.js';
import type { ActionCommand } from './command.js';

export const clearCommand: ActionCommand = {
  name: 'clear',
  description: "Empty the model's context, keeping the transcript",
  exclusive: true,

  async run(_args, { events, recorder }) {
    const meter = events.findLast(
      (event) => event.type === 'usage_reported' && event.context && !event.agentId,
    );
    const cleared: SessionEvent[] = [{ type: 'context_cleared' }];

    if (meter?.type === 'usage_reported' && meter.context) {
      const context = { ...meter.context, used: 0 };

      cleared.push({ type: 'usage_reported', model: meter.model, context });
    }

    await recorder.record(cleared);

    return 'Cleared the context. The model starts afresh, and the transcript is kept.';
  },
};
