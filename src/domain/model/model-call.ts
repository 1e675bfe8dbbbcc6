import type { ClockPort } from '../../ports/clock.js';
import type { IdPort } from '../../ports/ids.js';
import type {
  ModelEvent,
  ModelInfo,
  ModelPort,
  ModelReply,
  ModelRequest,
} from '../../ports/model.js';
import { reasonOf, sleep, withChildAbort } from '../base/async.js';
import type { Channel } from '../base/events/messages.js';
import type { Recorder } from '../base/events/recorder.js';
import type { EventOf } from '../base/events/session-event.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { oneLine } from '../base/text/cut.js';
import type { Redactor } from '../base/text/redactor.js';
import type { Purse } from './budgets.js';
import { fixedTokens, messageTokens, piecesTokens, sum } from './context/tokens.js';
import { Repetition } from './repetition.js';
import { ThinkTags, withThinkingApart } from './think-tags.js';
import { ChargedFailure, usageEvent } from './usage.js';
import { writesCall } from './written-call.js';

/** A call this early in a side answer stands in its place. A later one is part of what it tells. */
const OPENING_CHARACTERS = 500;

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
  /** Absent for work without a budget. */
  readonly purse?: Purse;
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

/** A reply that may be no longer than this has no room for thinking and an edit. */
const LEAST_AFFORDABLE_TOKENS = 4096;

/** The credit may shrink between two requests, while other work spends it. */
const MOST_REDUCTIONS = 3;

/** Asks again for a shorter reply, if the provider says that the credit covers only that. */
export async function withinCredit<T>(
  request: ModelRequest,
  attempt: (request: ModelRequest) => Promise<T>,
  onReduced?: (tokens: number) => void,
): Promise<T> {
  for (let asked = request, reductions = 0; ; reductions += 1) {
    try {
      return await attempt(asked);
    } catch (error) {
      const tokens = Failure.from(error).data?.affordableTokens;
      if (typeof tokens !== 'number' || reductions === MOST_REDUCTIONS) throw error;

      const isLess = tokens < (asked.maxOutputTokens ?? Infinity);
      if (!isLess || tokens < LEAST_AFFORDABLE_TOKENS) throw error;

      asked = { ...request, maxOutputTokens: tokens };
      onReduced?.(tokens);
    }
  }
}

function requestTokens(request: ModelRequest): number {
  return fixedTokens(request) + sum(request.messages, messageTokens);
}

/** What a request took, and what that takes from the budgets of its work. */
export function usageOf(
  { purse }: ModelWork,
  info: ModelInfo,
  request: ModelRequest,
  reply: Partial<ModelReply>,
): EventOf<'usage_reported'> {
  const event = usageEvent(info, reply);
  if (!purse) return event;

  const output = reply.blocks ? piecesTokens(reply.blocks) : 0;

  return purse.charge(event, info, { input: requestTokens(request), output });
}

/**
 * The way of every attempt at a request. It is made only within the budget, and what it had cost by
 * the time that it failed is counted.
 */
export async function metered<T>(
  work: ModelWork,
  info: ModelInfo,
  request: ModelRequest,
  attempt: (onOutput: () => void) => Promise<T>,
): Promise<T> {
  const { recorder, purse } = work;
  const reply = { hasBegun: false };

  purse?.check(info);

  try {
    return await attempt(() => (reply.hasBegun = true));
  } catch (error) {
    if (error instanceof ChargedFailure) {
      await recorder.record([usageOf(work, info, request, error.charge)]);
    } else if (purse && reply.hasBegun) {
      await recorder.record([{ ...usageOf(work, info, request, {}), isLost: true }]);
    }

    throw error;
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
export function readReply(reading: Reading): Promise<ModelReply> {
  return withChildAbort(reading.signal, async (request) => {
    try {
      return await readStream({ ...reading, signal: request.signal });
    } catch (error) {
      request.abort(error);

      throw reading.signal.aborted ? reasonOf(reading.signal) : error;
    }
  });
}

async function readStream(reading: Reading): Promise<ModelReply> {
  const { model, limits, redactor, signal, onDelta } = reading;
  const tags = new ThinkTags();
  const repetitions = {
    text: new Repetition(limits.repeatedCharacters),
    thought: new Repetition(limits.repeatedCharacters),
    call: new Repetition(limits.repeatedCharacters, true),
  };
  let characters = 0;

  // A side question never passed the log, and a secret may have been stored before it was known.
  const request = redactor.data(reading.request);

  for await (const event of model.stream(request, signal)) {
    if (signal.aborted) break;

    if (event.type === 'done') {
      for (const delta of tags.end()) await onDelta?.(delta);

      return withThinkingApart(event.reply);
    }

    characters += event.text.length;
    if (characters > limits.modelReplyCharacters) throw endless(request.model, limits);
    if (repetitions[event.type].isEndlessWith(event.text)) throw repeating(request.model);

    const deltas = event.type === 'text' ? tags.push(event.text) : [event];
    for (const delta of deltas) await onDelta?.(delta);
  }

  throw new Failure('model_unavailable', `The reply of ${request.model} broke off. Try again.`, {
    retryable: true,
  });
}

export function replyText(reply: ModelReply, channel: Channel = 'text'): string {
  return reply.blocks
    .map((block) => (block.type === channel ? block.text.toWellFormed() : ''))
    .join('');
}

function repeating(model: string): Failure {
  return new Failure(
    'reply_repeats',
    `${model} kept repeating one passage, so its reply was cut off. Ask in other words, raise the server's temperature or repetition penalty, or pick another model.`,
  );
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
  const reply = await withinCredit(request, (asked) =>
    withRetries(dependencies, work, () =>
      metered(work, info, asked, (onOutput) => {
        const onDelta = (): Promise<void> => Promise.resolve().then(onOutput);

        return readReply({ model, request: asked, limits, redactor, signal, onDelta });
      }),
    ),
  );
  await recorder.record([usageOf(work, info, request, reply)]);

  if (reply.stop === 'refusal') {
    const why = reply.reason ? ` (${oneLine(redactor.text(reply.reason), 500)})` : '';

    throw new Failure(
      'content_refused',
      `${info.id} refused to answer${why}. If it refuses this conversation again, use /clear.`,
    );
  }

  const text = replyText(reply).trim();

  if (writesCall(text.slice(0, OPENING_CHARACTERS), [])) {
    throw new Failure(
      'model_rejected',
      `${info.id} wrote a tool call in place of an answer, and no tool runs here. Try again, or pick another model.`,
    );
  }

  if (text !== '') return text;

  throw new Failure(
    'model_rejected',
    `${info.id} gave no answer. Try again, or pick another model.`,
  );
}
