import type { ModelEvent, ModelPort, ModelReply, ModelRequest } from '../../ports/model.js';
import { reasonOf } from '../base/async.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import type { Redactor } from '../base/text/redactor.js';

export type ModelDelta = Exclude<ModelEvent, { type: 'done' }>;

export interface Reading {
  readonly model: ModelPort;
  readonly request: ModelRequest;
  readonly limits: Limits;
  readonly redactor: Redactor;
  readonly signal: AbortSignal;
  /** The stream is not read on until this resolves. */
  readonly onDelta?: (delta: ModelDelta) => Promise<void>;
}

/** Makes one request and reads it to its end. An abort rejects with the signal's reason. */
export async function readReply(reading: Reading): Promise<ModelReply> {
  const { model, limits, redactor, signal, onDelta } = reading;
  let characters = 0;

  // A side question never passed the log, and a secret may have been stored before it was known.
  const request = redactor.data(reading.request);

  try {
    for await (const event of model.stream(request, signal)) {
      if (signal.aborted) break;
      if (event.type === 'done') return event.reply;

      characters += event.text.length;
      if (characters > limits.modelReplyCharacters) throw endless(request.model, limits);

      await onDelta?.(event);
    }

    throw new Failure('model_unavailable', `The reply of ${request.model} broke off. Try again.`, {
      retryable: true,
    });
  } catch (error) {
    throw signal.aborted ? reasonOf(signal) : error;
  }
}

export function replyText(reply: ModelReply): string {
  return reply.blocks
    .map((block) => (block.type === 'text' ? block.text.toWellFormed() : ''))
    .join('');
}

function endless(model: string, { modelReplyCharacters }: Limits): Failure {
  return new Failure(
    'model_rejected',
    `The reply of ${model} passed ${modelReplyCharacters} characters and was stopped. The model seems to be looping: ask again, or pick another.`,
  );
}
