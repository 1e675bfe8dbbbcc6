import type { ErrorResponse } from '@agentclientprotocol/sdk/experimental/v2/unstable';
import type { FailureInfo } from '../../../domain/base/events/values.js';
import { REQUEST_CANCELLED, toWireError } from '../wire-errors.js';

const SHORTAGES = new Map<unknown, number>([
  ['quota', -32003],
  ['capacity', -32004],
]);

export function toError(failure: FailureInfo): ErrorResponse {
  const { code, data } = failure;

  return toWireError(
    failure,
    code === 'cancelled' ? REQUEST_CANCELLED : SHORTAGES.get(data?.lacks),
  );
}
