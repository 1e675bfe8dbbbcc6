import {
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

function statusOf(error: unknown): number | undefined {
  if (error instanceof UnauthorizedError) return 401;
  if (error instanceof SdkHttpError) return error.status;

  return error instanceof SseError ? error.code : undefined;
}

function adviceFor(status: number): string {
  if (status === 401 || status === 403) {
    return 'Give it a token in its headers, since Berth does not sign in with OAuth';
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
  return error instanceof Failure ? error : new Failure('mcp_failed', wordsFor(error));
}

/** Why a server that was working no longer answers a ping. */
export function causeOfLoss(error: unknown): string {
  return statusOf(error) === 404
    ? 'It has ended its session. The next call opens a new one'
    : explain(error).message;
}
