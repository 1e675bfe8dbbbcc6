import { reasonOf, sleep } from '../base/async.js';
import { Failure } from '../base/failure.js';
import type { Limits } from '../base/limits.js';
import { warn, type ModelDependencies, type ModelWork } from './model-work.js';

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
