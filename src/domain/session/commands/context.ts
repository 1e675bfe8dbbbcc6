import type { SessionEvent } from '../../base/events/session-event.js';
import { Compaction } from '../../model/compaction.js';
import { formatTokens } from '../../model/context/tokens.js';
import type { ModelDependencies } from '../../model/model-call.js';
import { type ActionCommand, buildSideRequest } from './command.js';

export function compactCommand(dependencies: ModelDependencies): ActionCommand {
  return {
    name: 'compact',
    description: "Summarise the conversation to free the model's context",
    hint: 'what the summary should keep',
    exclusive: true,

    async run(args, context) {
      const built = await buildSideRequest(context);
      const work = { ...context, mayRetry: () => true };
      const sizes = await new Compaction(dependencies, work, built).onRequest(args.trim());
      if (!sizes) return 'There is nothing to compact yet.';

      const { id: model, contextWindow: window } = built.info;
      await context.recorder.record([
        { type: 'usage_reported', model, context: { used: sizes.after, window } },
      ]);

      return `The context held about ${formatTokens(sizes.before)} tokens and now holds ${formatTokens(sizes.after)}, in a window of ${formatTokens(window)}.`;
    },
  };
}

export const clearCommand: ActionCommand = {
  name: 'clear',
  description: "Empty the model's context, keeping the transcript",
  exclusive: true,

  async run(_args, { spending: { meter }, recorder }) {
    const cleared: SessionEvent[] = [{ type: 'context_cleared' }];

    if (meter) {
      const context = { used: 0, window: meter.window };

      cleared.push({ type: 'usage_reported', model: meter.model, context });
    }

    await recorder.record(cleared);

    return 'Cleared the context. The model starts afresh, and the transcript is kept.';
  },
};
