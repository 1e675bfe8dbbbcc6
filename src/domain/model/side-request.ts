import type { ModelInfo, ModelRequest } from '../../ports/model.js';
import { Failure } from '../base/failure.js';
import type { ModelDependencies, ModelWork } from './model-work.js';
import { readReply, replyText } from './read-reply.js';
import { withRetries } from './retry.js';
import { usageEvent } from './usage.js';

/** Asks for text that is neither shown as it streams nor part of the history. Its cost counts. */
export async function askOnTheSide(
  dependencies: Pick<ModelDependencies, 'clock' | 'limits' | 'redactor'>,
  work: ModelWork,
  request: ModelRequest,
  info: ModelInfo,
): Promise<string> {
  const { model, recorder, signal } = work;
  const { limits, redactor } = dependencies;
  const reply = await withRetries(dependencies, work, () =>
    readReply({ model, request, limits, redactor, signal }),
  );
  await recorder.record([usageEvent(info, reply)]);

  const text = replyText(reply).trim();
  if (text !== '' && reply.stop !== 'refusal') return text;

  const what = reply.stop === 'refusal' ? 'refused to answer' : 'gave no answer';

  throw new Failure('model_rejected', `${info.id} ${what}. Try again, or pick another model.`);
}
