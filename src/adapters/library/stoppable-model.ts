import { abortable } from '../../domain/base/async.js';
import type { ModelEvent, ModelPort } from '../../ports/model.js';

async function* untilAborted(
  stream: AsyncIterable<ModelEvent>,
  signal: AbortSignal,
): AsyncIterable<ModelEvent> {
  const events = stream[Symbol.asyncIterator]();

  try {
    for (;;) {
      const next = await abortable(events.next(), signal);
      if (next.done) return;

      yield next.value;
    }
  } finally {
    // Not awaited: a stream that is stuck would not answer this either.
    events.return?.().catch(() => undefined);
  }
}

/** An embedder's model that overlooks its signal must not keep a cancelled turn running. */
export function stoppableModel(model: ModelPort): ModelPort {
  return {
    choices: () => model.choices(),
    describe: (id) => model.describe(id),
    inspect: async (id, signal) => abortable(Promise.resolve(model.inspect(id, signal)), signal),
    stream: (request, signal) => untilAborted(model.stream(request, signal), signal),
  };
}
