import { Failure, type FailureOptions } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { MASK, Redactor } from '../../domain/base/text/redactor.js';
import type { Provider } from '../../ports/configuration.js';
import type { Endpoint } from './endpoint.js';
import { APIS } from './wires/apis.js';

const QUOTE_LENGTH = 500;

/** A key of up to this length is a placeholder such as `test`, and also an ordinary word. */
const PLACEHOLDER_LENGTH = 6;

export function unavailable(message: string, data?: FailureOptions['data']): Failure {
  return new Failure('model_unavailable', message, { retryable: true, data });
}

/** A server's own words, on one line and without any key. */
export function quote(text: string, { provider, secrets }: Endpoint): string {
  const key = provider.apiKey?.trim() ?? '';
  const withoutKey = key.length > PLACEHOLDER_LENGTH ? text.replaceAll(key, MASK) : text;

  return oneLine(new Redactor(secrets).text(withoutKey), QUOTE_LENGTH).replace(/\.$/, '');
}

export function isWebPage(text: string): boolean {
  return /^\s*<[!?a-z]/i.test(text);
}

export function checkBaseUrl({ api }: Provider): string {
  return `Check that the base URL is that of ${APIS[api].address}.`;
}
