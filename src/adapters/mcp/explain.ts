import {
  OAuthError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnauthorizedError,
  UnsupportedProtocolVersionError,
} from '@modelcontextprotocol/client';
import { Failure, messageOf } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';

const CHECK_URL = 'Check its URL, and whether it speaks "http" or "sse"';

/** The code of a failure that only a sign-in, or its renewal, can mend. */
export const SIGN_IN_FAILURE = 'mcp_sign_in';

function statusOf(error: unknown): number | undefined {
  if (error instanceof UnauthorizedError) return 401;
  if (error instanceof SdkHttpError) return error.status;

  return error instanceof SseError ? error.code : undefined;
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) {
    return 'Check the token in its headers, and what your account may do';
  }

  return status < 500 ? CHECK_URL : 'Try again later';
}

/** "fetch failed" says nothing, and trying several addresses fails with a list of errors. */
function rootOf(error: unknown): unknown {
  if (typeof error !== 'object' || error === null) return error;
  if ('errors' in error && Array.isArray(error.errors)) return rootOf(error.errors[0]);

  return 'cause' in error && error.cause ? rootOf(error.cause) : error;
}

export function unreachable(url: URL, error: unknown): Failure {
  const reason = oneLine(messageOf(rootOf(error)), 200);

  const advice = /certificate/i.test(reason)
    ? 'If a private authority signed it, name that in NODE_EXTRA_CA_CERTS'
    : 'Check that it is running, and any proxy variables';

  // The rest of the URL may hold a key.
  return new Failure('mcp_failed', `Could not reach ${url.origin}: ${reason}. ${advice}`);
}

export function oversized(maxBytes: number): string {
  return `It sent more than ${maxBytes} bytes in one message, so Berth disconnected it. Ask it for less at a time`;
}

function wordsFor(error: unknown): string {
  const status = statusOf(error);

  if (error instanceof OAuthError) {
    const words = error.message === error.code ? '' : `: ${oneLine(error.message, 200)}`;

    return `Its authorization server answered ${oneLine(error.code, 60)}${words}`;
  }

  if (error instanceof UnsupportedProtocolVersionError) {
    return 'It takes no version of MCP that Berth speaks. Update Berth, or have it serve 2026-07-28 or an earlier one too';
  }

  if (error instanceof SdkError && error.code === SdkErrorCode.ClientHttpUnexpectedContent) {
    return `Its answer is not MCP. ${CHECK_URL}`;
  }

  return status !== undefined && status >= 300
    ? `It answered with HTTP status ${status}. ${adviceFor(status)}`
    : messageOf(error);
}

/** What the client threw, in words that say what to do. */
export function explain(error: unknown): Failure {
  // While it settles the version, the client wraps what `fetch` throws.
  if (error instanceof SdkError && error.cause instanceof Failure) return error.cause;

  return error instanceof Failure ? error : new Failure('mcp_failed', wordsFor(error));
}

/** Why a server that was working no longer answers a ping. */
export function causeOfLoss(error: unknown): string {
  return statusOf(error) === 404
    ? 'It has ended its session. The next call opens a new one'
    : explain(error).message;
}
