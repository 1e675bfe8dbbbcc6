import { ScriptedModel } from '../../../src/adapters/memory/scripted-model.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { ModelPort, ModelRequest } from '../../../src/ports/model.js';
import type { World } from '../world.js';
import { replyTo } from './replies.js';

/** A model that improvises, a step at a time, and may break off before any of them. */
export function simulatedModel(world: World): ModelPort {
  const { faults, random, ledger } = world;

  async function* improvise(request: ModelRequest) {
    for (const step of [...replyTo(request, world), undefined]) {
      await faults.pause('model', `step for ${request.cacheKey}`);

      if (faults.fails('model')) {
        world.trace(`    the model fails for ${request.cacheKey}`);

        throw random.chance(0.7)
          ? new Failure('model_unavailable', 'The model is busy.', { retryable: true })
          : new Failure('model_rejected', 'The request was refused.');
      }

      if (step) yield step;
    }
  }

  const model = new ScriptedModel(improvise, [{}, { id: 'scripted/other' }]);

  return {
    choices: () => model.choices(),
    describe: (id) => model.describe(id),
    inspect: (id) => model.inspect(id),

    async *stream(request, signal) {
      const end = signal.aborted ? undefined : ledger.modelAsked(request, signal);

      try {
        for await (const event of model.stream(request, signal)) {
          if (event.type === 'done') end?.();

          yield event;
        }
      } finally {
        end?.();
      }
    },
  };
}
