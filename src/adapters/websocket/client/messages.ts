// JSON-RPC, as far as the bridge looks into it. The server judges the rest.
import type {
  AnyMessage,
  AnyRequest,
  ErrorResponse,
  JsonRpcId,
} from '@agentclientprotocol/sdk/unstable';
import type { Failure } from '../../../domain/base/failure.js';
import { isObject, objectOf } from '../../../domain/base/text/json.js';

export type Reply = { readonly result: unknown } | { readonly error: ErrorResponse };

export const CANCEL_REQUEST = '$/cancel_request';

export function isMessage(value: unknown): value is AnyMessage {
  return isObject(value);
}

export function isId(value: unknown): value is string | number {
  return typeof value === 'string' || typeof value === 'number';
}

export function request(id: JsonRpcId, method: string, params: unknown): AnyRequest {
  return { jsonrpc: '2.0', id, method, params };
}

export function notification(method: string, params: unknown): AnyMessage {
  return { jsonrpc: '2.0', method, params };
}

export function errorOf({ code, message, retryable }: Failure): ErrorResponse {
  return {
    code: code === 'invalid_input' ? -32602 : code === 'cancelled' ? -32800 : -32603,
    message,
    data: { code, retryable, details: message },
  };
}

/** Berth's own name for an error. */
export function codeOf(error: unknown): unknown {
  return objectOf(objectOf(error).data).code;
}

export function withMeta(params: unknown, meta: object): object {
  const given = objectOf(params);

  return { ...given, _meta: { ...objectOf(given._meta), ...meta } };
}
