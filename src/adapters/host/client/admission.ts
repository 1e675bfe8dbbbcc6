import { sleep, withDeadline } from '../../../domain/base/async.js';
import { Failure, isFailure } from '../../../domain/base/failure.js';
import type { Limits } from '../../../domain/base/limits.js';
import type { ClockPort } from '../../../ports/clock.js';
import type { Admission, Submission } from '../../../ports/runtime.js';
import { LINK_LOST } from '../link.js';
import { QUERY, SUBMIT } from '../protocol.js';
import type { Seat, Tether } from './tether.js';

const UNANSWERED = 'host_silent';

interface AdmissionDependencies {
  readonly tether: Tether;
  readonly clock: ClockPort;
  readonly limits: Limits;
}

export function outcomeUnknown(cause: string): Failure {
  return new Failure(
    'outcome_unknown',
    `The shared host ${cause}, so it is not known whether the prompt began. It was not sent twice. Look at the session before you send it again.`,
  );
}

function notFound(): Failure {
  return new Failure(
    'not_admitted',
    'The prompt did not reach the shared host, and nothing was started. Send it again.',
    { retryable: true },
  );
}

/** Sends a submission, at once and only once. If the answer is lost, asks what became of it. */
export async function admit(
  seat: Seat,
  submission: Submission,
  dependencies: AdmissionDependencies,
): Promise<Admission> {
  const { tether, clock, limits } = dependencies;

  const admission = await answerWithin(limits.admissionSeconds, dependencies, (signal) =>
    seat.peer.request(SUBMIT, { seat: seat.id, submission }, { signal }),
  );
  if (admission) return admission;

  for (let query = 0; query < limits.admissionQueries; query += 1) {
    const endsAt = clock.now() + limits.admissionQuerySeconds * 1000;

    const answer = await answerWithin(
      limits.admissionQuerySeconds,
      dependencies,
      async (signal) => {
        const now = await tether.current();
        if (now?.hostId !== seat.hostId) throw outcomeUnknown('stopped before it answered');

        return now.peer.request(QUERY, { inputId: submission.inputId }, { signal });
      },
    );

    if (answer === 'not_found') throw notFound();
    if (answer) return answer;

    await sleep(clock, Math.max(endsAt - clock.now(), 0), tether.signal);
  }

  throw outcomeUnknown('does not answer');
}

/** Undefined if no answer came. A refusal is an answer, and rejects. */
async function answerWithin<T>(
  seconds: number,
  { tether, clock }: AdmissionDependencies,
  ask: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const failure = (): Failure => new Failure(UNANSWERED, 'The shared host did not answer.');

  try {
    return await withDeadline({ clock, ms: seconds * 1000, signal: tether.signal, failure }, ask);
  } catch (error) {
    if (isFailure(error, LINK_LOST) || isFailure(error, UNANSWERED)) return undefined;

    throw error;
  }
}
