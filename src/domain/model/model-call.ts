import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type {
  ModelEvent,
  ModelInfo,
  ModelPort,
  ModelReply,
  ModelRequest,
} from '../../ports/model.js';
import { reasonOf, sleep } from '../base/async.js';
import type { Recorder } from '../base/events/recorder.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import type { Redactor } from '../base/text/redactor.js';
import { usageEvent } from './usage.js';

export interface ModelDependencies {
  readonly clock: ClockPort;
  readonly ids: IdPort;
  readonly limits: Limits;
  readonly redactor: Redactor;
}

/** What any work with a model needs. */
export interface ModelWork {
  readonly model: ModelPort;
  readonly recorder: Recorder;
  readonly signal: AbortSignal;
  /** False while someone else is in charge of retries. */
  readonly mayRetry: () => boolean;
}

export function warn(recorder: Recorder, title: string, description: string): void {
  recorder.emit({
    type: 'notice',
    notice: { severity: 'warning', title, description: oneLine(description, 600).toWellFormed() },
  });
}

function delayMs(failure: Failure, retry: number, limits: Limits): number {
  const asked = failure.data?.retryAfterMs;
  const backoff = limits.modelRetryDelaySeconds * 2 ** (retry - 1);

  return typeof asked === 'number' && asked > 0
    ? asked
    : Math.min(backoff, limits.modelRetryWaitSeconds) * 1000;
}

/** Repeats a request that failed for a passing reason, and tells the user of each wait. */
export async function withRetries<T>(
  { clock, limits }: Pick<ModelDependencies, 'clock' | 'limits'>,
  { recorder, signal, mayRetry }: ModelWork,
  attempt: () => Promise<T>,
): Promise<T> {
  for (let retry = 1; ; retry += 1) {
    if (signal.aborted) throw reasonOf(signal);

    try {
      return await attempt();
    } catch (error) {
      const failure = Failure.from(error);
      const isPassing = failure.retryable && failure.code !== 'storage';
      if (!isPassing || retry > limits.modelRetries || !mayRetry()) throw failure;

      const ms = delayMs(failure, retry, limits);
      const seconds = Math.ceil(ms / 1000);

      if (ms > limits.modelRetryWaitSeconds * 1000) {
        const advice = `The provider asks for a wait of ${seconds} s. Try again then, or pick another model.`;

        throw Failure.fromInfo({ ...failure.toInfo(), message: `${failure.message} ${advice}` });
      }

      warn(
        recorder,
        `Retrying in ${seconds} s (${retry} of ${limits.modelRetries})`,
        failure.message,
      );
      await sleep(clock, ms, signal);
    }
  }
}

export type ModelDelta = Exclude<ModelEvent, { type: 'done' }>;

interface Reading {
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
