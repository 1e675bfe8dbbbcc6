import { countOf, objectOf } from '../../domain/base/text/json.js';
import type { ModelRequest } from '../../ports/model.js';
import type { Refusal } from './faults.js';
import { type CodedCause, codedCauses } from './refusal-codes.js';
import {
  BAD_IMAGE,
  BAD_KEY,
  BAD_REQUEST,
  BAD_SIGNATURE,
  CONVERSATION_STOPPED,
  DEAD_ENDS,
  FILTERED,
  HOPELESS,
  NO_VISION,
  OVER_RATE_ALONE,
  OVERFLOW,
  RATE_LIMITED,
  UNKNOWN_MODEL,
  WRONG_PATH,
} from './refusal-signs.js';
import { isTooLarge } from './request-faults.js';

export type Cause =
  | CodedCause
  | (typeof DEAD_ENDS)[number][0]
  | 'no_vision'
  | 'proxy_login'
  | 'redirected'
  | 'wrong_address'
  | 'unknown';

const FILTER_STATUSES = new Set([400, 403, 422, 451]);

/** Whether the request must not be sent again in any form. */
export function isFinal(cause: Cause): boolean {
  return ['conversation_stopped', 'filtered', 'account_held', 'no_credit'].includes(cause);
}

export function isWebPage(text: string): boolean {
  return /^\s*<[!?a-z]/i.test(text);
}

/** Why a provider refused: by its code where it gives one, and else by status and wording. */
export function causeOf(refusal: Refusal, request: ModelRequest): Cause {
  const coded = codedCauses(refusal.body);
  const hasImages = request.messages.some(
    (each) => each.role !== 'assistant' && each.content.some(({ type }) => type === 'image'),
  );

  // A gateway may wrap a safety stop in an error of its own, of any kind.
  if (coded.includes('conversation_stopped')) return 'conversation_stopped';
  if (coded.includes('filtered')) return 'filtered';

  return coded[0] ? narrowed(coded[0], refusal, hasImages) : causeInWords(refusal, hasImages);
}

/** Some codes cover a few causes, which only the wording tells apart. */
function narrowed(cause: CodedCause, refusal: Refusal, hasImages: boolean): Cause {
  const { message } = refusal;

  switch (cause) {
    case 'rate_limited':
      return OVER_RATE_ALONE.test(message)
        ? 'overflow'
        : (deadEndIn(message) ?? unlessForbidden(cause, refusal));
    case 'busy':
      return unlessForbidden(cause, refusal);
    case 'no_credit':
      return deadEndIn(message) === 'over_budget' ? 'over_budget' : cause;
    case 'forbidden':
      return FILTERED.test(message) ? 'filtered' : (deadEndIn(message) ?? cause);
    case 'bad_image':
      if (!hasImages) return 'unknown';

      return NO_VISION.test(message) ? 'no_vision' : cause;
    default:
      return cause;
  }
}

function unlessForbidden(passing: Cause, { headers }: Refusal): Cause {
  return headers['x-should-retry'] === 'false' ? 'forbidden' : passing;
}

function deadEndIn(message: string): Cause | undefined {
  return DEAD_ENDS.find(([, sign]) => sign.test(message))?.[0];
}

function causeInWords(refusal: Refusal, hasImages: boolean): Cause {
  const { message, headers } = refusal;
  const status = statusOf(refusal);
  const isPage = isWebPage(message);

  if (CONVERSATION_STOPPED.test(message)) return 'conversation_stopped';

  // Before the key, since some providers give this a 403.
  const mayBeFilter = refusal.status === undefined ? status !== 429 : FILTER_STATUSES.has(status);
  if (mayBeFilter && !isPage && FILTERED.test(message)) return 'filtered';

  const deadEnd = isPage ? undefined : deadEndIn(message);
  if (deadEnd) return deadEnd;

  // OpenAI gives a 403 for a model that a good key may not use.
  const isForbidden = status === 403 && !isPage && !UNKNOWN_MODEL.test(message);

  if (status === 401 || isForbidden || BAD_KEY.test(message)) return 'bad_key';
  if (status === 402) return headers['retry-after'] ? 'budget_busy' : 'no_credit';
  if (status === 407) return 'proxy_login';
  if (WRONG_PATH.test(message)) return 'wrong_address';

  // A rate limit also speaks of too many tokens, and a web page may speak of anything.
  const isMisleading = status === 429 ? !OVER_RATE_ALONE.test(message) : isPage && status !== 413;
  const mendable = isMisleading ? undefined : mendableCause(refusal, hasImages);

  if (mendable) return mendable;
  if (isTransient(status, refusal)) return status === 429 ? 'rate_limited' : 'busy';
  if (status >= 300 && status < 400) return 'redirected';
  if (isPage || status === 405) return 'wrong_address';

  return status === 404 || UNKNOWN_MODEL.test(message) ? 'unknown_model' : 'unknown';
}

/** The causes that the caller can mend by sending less. */
function mendableCause({ message, status }: Refusal, hasImages: boolean): Cause | undefined {
  const blamesImage = BAD_IMAGE.test(message) && !/context|prompt is too/i.test(message);

  if (hasImages && NO_VISION.test(message)) return 'no_vision';
  if (hasImages && (blamesImage || (status === 413 && !/token/i.test(message)))) return 'bad_image';
  if (hasImages && isTooLarge(message)) return 'bad_image';
  if (OVERFLOW.test(message) || status === 413) return 'overflow';

  return (status ?? 400) === 400 && BAD_SIGNATURE.test(message) ? 'bad_signature' : undefined;
}

/** Inside a stream, the error's own code or words stand in for a status. 0 if there is none. */
function statusOf({ status, body, message }: Refusal): number {
  if (status !== undefined) return status;

  const { code } = objectOf(objectOf(body).error ?? body);
  const stated = Number(typeof code === 'string' ? code : countOf(code));

  if (stated >= 400 && stated < 600) return stated;

  return RATE_LIMITED.test(message) ? 429 : 0;
}

function isTransient(status: number, { message, headers }: Refusal): boolean {
  if (HOPELESS.test(message) || headers['x-should-retry'] === 'false') return false;
  if (status === 0) return !BAD_REQUEST.test(message);

  return [408, 409, 425, 429].includes(status) || (status >= 500 && status !== 501);
}
