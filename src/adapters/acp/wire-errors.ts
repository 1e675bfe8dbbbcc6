import type { ErrorResponse } from '@agentclientprotocol/sdk/unstable';
import type { FailureInfo } from '../../domain/base/events/values.js';
import { cutMiddle, oneLine } from '../../domain/base/text/cut.js';
import { isObject, objectOf } from '../../domain/base/text/json.js';
import type { Redactor } from '../../domain/base/text/redactor.js';

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
export const NOT_FOUND = -32002;
export const UNSUPPORTED_VERSION = -32022;
export const REQUEST_CANCELLED = -32800;

const METHOD_NOT_FOUND = -32601;
const AUTH_REQUIRED = -32000;

const MESSAGE_CHARACTERS = 2000;
const DETAILS_CHARACTERS = 8000;
const NAMED_FAULTS = 3;

const WIRE_CODES = new Map<string, number>([
  ['invalid_input', INVALID_PARAMS],
  ['resource_not_file', INVALID_PARAMS],
  ['unknown_session', NOT_FOUND],
  ['auth_required', AUTH_REQUIRED],
]);

/** Whether the editor took the request back. Losing the connection aborts the signal too. */
export function isWithdrawn(signal: AbortSignal): boolean {
  return objectOf(signal.reason).code === REQUEST_CANCELLED;
}

/** The one place where a failure gets its JSON-RPC code, unless its version has a closer one. */
export function toWireError(failure: FailureInfo, closerCode?: number): ErrorResponse {
  const { code, message, retryable, data } = failure;

  return {
    code: closerCode ?? WIRE_CODES.get(code) ?? INTERNAL_ERROR,
    message,
    data: { ...data, code, retryable, details: message },
  };
}

/** Makes any error fit to be sent: one readable line, bounded, and without provider keys. */
export function presentError(error: ErrorResponse, redactor: Redactor): ErrorResponse {
  const { code, message, data } = redactor.data(explained(error));
  // Zed shows this message above its sign-in buttons, and a long one pushes them out of sight.
  const [lead = ''] = code === AUTH_REQUIRED ? message.split('\n\n') : [message];
  const line = oneLine(lead, MESSAGE_CHARACTERS) || 'An unknown error occurred. Try again.';
  const details = typeof data.details === 'string' && data.details ? data.details : line;

  return {
    code,
    message: line,
    data: { ...data, details: cutMiddle(details, DETAILS_CHARACTERS) },
  };
}

/** Says where, in an error that a client on another machine would take to be about its own. */
export function onTheServer(error: ErrorResponse): ErrorResponse {
  const { code, data } = error;
  if (!isObject(data)) return error;

  const isAboutMachine =
    code === AUTH_REQUIRED || data.code === 'configuration' || data.folder !== undefined;
  if (!isAboutMachine) return error;

  const message = `On the server: ${error.message}`;

  return { code, message, data: { ...data, details: message } };
}

type Data = Readonly<Record<string, unknown>>;

/** Puts the SDK's own refusals into words. They would otherwise echo what the editor sent. */
function explained({ code, message, data }: ErrorResponse): ErrorResponse & { data: Data } {
  if (code === INVALID_REQUEST && message === 'Invalid request' && typeof data !== 'string') {
    const advice = 'It needs "jsonrpc": "2.0", a "method", and a string or number as its "id".';

    return { code, message: `A message is not valid JSON-RPC. ${advice}`, data: {} };
  }

  if (code === METHOD_NOT_FOUND && isObject(data) && typeof data.method === 'string') {
    const advice = 'Use only what the initialize response advertises.';

    return { code, message: `Method not found: ${data.method}. ${advice}`, data };
  }

  if (code === INVALID_PARAMS && isObject(data) && '_errors' in data) {
    const faults = faultsOf(data, 'params').slice(0, NAMED_FAULTS).join('; ');

    return {
      code,
      message: `The request does not match the protocol (${faults}). Correct it and send it again.`,
      data: { code: 'invalid_input', retryable: false },
    };
  }

  // Some of the SDK's refusals have their reason as their data.
  if (typeof data === 'string') return { code, message: `${message}: ${data}`, data: {} };

  return { code, message, data: objectOf(data) };
}

/** Flattens zod's tree of errors, which has each level's own under `_errors`. */
function faultsOf(tree: Data, path: string): readonly string[] {
  return Object.entries(tree).flatMap(([key, value]) => {
    if (Array.isArray(value)) return value.slice(0, 1).map((fault) => `${path}: ${String(fault)}`);

    return isObject(value) ? faultsOf(value, `${path}.${key}`) : [];
  });
}
