import { Failure, type FailureOptions, messageOf } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { countOf, objectOf, stringOf } from '../../domain/base/text/json.js';
import { MASK, Redactor } from '../../domain/base/text/redactor.js';
import { proxyFor } from '../../domain/setup/proxy.js';
import type { Provider } from '../../ports/configuration.js';
import { type Endpoint, labelOf } from './endpoint.js';
import { type Breakage, BrokenStream, Refusal } from './faults.js';
import {
  BAD_IMAGE,
  BAD_KEY,
  BAD_REQUEST,
  BAD_SIGNATURE,
  DEAD_ENDS,
  FILTERED,
  HOPELESS,
  NO_VISION,
  OVER_RATE_ALONE,
  OVERFLOW,
  RATE_LIMITED,
  STATED_WINDOW,
  UNKNOWN_MODEL,
  WRONG_PATH,
} from './refusal-signs.js';
import { APIS } from './wires/apis.js';
import type { WireCall } from './wires/wire.js';

const QUOTE_LENGTH = 500;

/** A key of up to this length is a placeholder such as `test`, and also an ordinary word. */
const PLACEHOLDER_LENGTH = 6;

function unavailable(message: string, data?: FailureOptions['data']): Failure {
  return new Failure('model_unavailable', message, { retryable: true, data });
}

/** A server's own words, on one line and without any key. */
function quote(text: string, { provider, secrets }: Endpoint): string {
  const key = provider.apiKey?.trim() ?? '';
  const withoutKey = key.length > PLACEHOLDER_LENGTH ? text.replaceAll(key, MASK) : text;

  return oneLine(new Redactor(secrets).text(withoutKey), QUOTE_LENGTH).replace(/\.$/, '');
}

function isWebPage(text: string): boolean {
  return /^\s*<[!?a-z]/i.test(text);
}

function checkBaseUrl({ api }: Provider): string {
  return `Check that the base URL is that of ${APIS[api].address}.`;
}

function explainRefusal(refusal: Refusal, endpoint: Endpoint, call: WireCall): Failure {
  const { provider } = endpoint;
  const label = labelOf(provider);
  const status = statusOf(refusal);
  const all = refusal.message;
  const isPage = isWebPage(all);
  const words = isPage ? 'a web page' : quote(wordsOf(refusal), endpoint) || 'no reason given';
  const said = refusal.status ? `${words} (status ${refusal.status})` : words;

  const rejected = (advice: string): Failure =>
    new Failure('model_rejected', `${label} refused the request: ${said}. ${advice}`);

  // Before the key, since some providers give this a 403.
  if ([0, 400, 403].includes(status) && !isPage && FILTERED.test(all)) {
    return new Failure(
      'content_refused',
      `${label} refused the content: ${said}. This turn is left out of later requests. If they are refused too, use /clear.`,
    );
  }

  const remedy = isPage ? undefined : DEAD_ENDS.find(([sign]) => sign.test(all))?.[1];
  if (remedy) return rejected(remedy);

  // OpenAI gives a 403 for a model that a good key may not use.
  const isForbidden = status === 403 && !isPage && !UNKNOWN_MODEL.test(all);

  if (status === 401 || isForbidden || BAD_KEY.test(all)) {
    const what = provider.apiKey
      ? `refused the key from ${provider.keySource}`
      : `wants a key, and there is none in ${provider.keySource}`;

    return new Failure(
      'auth_required',
      `${label} ${what}: ${said}. Put a valid key there, or run \`berth login\`.`,
    );
  }

  if (status === 402) return rejected("Check the account's credit.");
  if (status === 407) return rejected('Give the proxy a user and password in its variable.');
  if (WRONG_PATH.test(all)) return rejected(checkBaseUrl(provider));

  // A rate limit also speaks of too many tokens, and a web page may speak of anything.
  const isMisleading = status === 429 ? !OVER_RATE_ALONE.test(all) : isPage && status !== 413;
  const mendable = isMisleading ? undefined : mendableCause(refusal, call);

  if (mendable) {
    const window = mendable.code === 'context_overflow' && statedWindow(all);

    return new Failure(mendable.code, `${label} ${mendable.what}: ${said}. ${mendable.remedy}`, {
      data: window ? { window } : undefined,
    });
  }

  if (isTransient(status, refusal)) {
    const retryAfterMs = retryAfter(refusal, endpoint.clock.now());
    const what = status === 429 ? 'is limiting requests' : 'failed to answer';

    return unavailable(
      `${label} ${what}: ${said}. Try again in a while, or choose another model.`,
      retryAfterMs === undefined ? undefined : { retryAfterMs },
    );
  }

  if (status >= 300 && status < 400) {
    const target = quote(refusal.headers.location?.split('?')[0] ?? 'elsewhere', endpoint);

    return new Failure(
      'model_rejected',
      `${label} redirects to ${target}, and Berth sends keys only where it is told to. ${checkBaseUrl(provider)}`,
    );
  }

  if (isPage || status === 405) return rejected(checkBaseUrl(provider));
  if (status === 404 || UNKNOWN_MODEL.test(all)) {
    return rejected(`Check that it has a model named "${call.name}". ${checkBaseUrl(provider)}`);
  }

  return new Failure(
    'request_rejected',
    `${label} refused the request: ${said}. Check the model's settings, use /compact if the conversation is long, or choose another model.`,
  );
}

/** The causes that the caller can mend by sending less. */
function mendableCause(
  { message, status }: Refusal,
  { request }: WireCall,
): { code: string; what: string; remedy: string } | undefined {
  const hasImages = request.messages.some(
    (each) => each.role !== 'assistant' && each.content.some(({ type }) => type === 'image'),
  );
  const isOverflow = OVERFLOW.test(message);
  const blamesImage = BAD_IMAGE.test(message) && !/context|prompt is too/i.test(message);

  if (hasImages && NO_VISION.test(message)) {
    return {
      code: 'images_unsupported',
      what: 'takes no images with this model',
      remedy: 'Choose a model with vision.',
    };
  }

  if (hasImages && (blamesImage || (status === 413 && !/token/i.test(message)))) {
    return {
      code: 'image_rejected',
      what: 'refused an image',
      remedy: 'Send a smaller PNG or JPEG.',
    };
  }

  if (isOverflow || status === 413) {
    return {
      code: 'context_overflow',
      what: "found the conversation too long for the model's window",
      remedy: 'Use /compact, or a model with a larger window.',
    };
  }

  if ((status ?? 400) === 400 && BAD_SIGNATURE.test(message)) {
    return {
      code: 'signature_rejected',
      what: "refused the model's earlier reasoning",
      remedy: 'If it keeps refusing, use /compact or /clear.',
    };
  }

  return undefined;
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

function wordsOf({ body, message }: Refusal): string {
  const outer = objectOf([body].flat()[0]);
  const inner = objectOf(outer.error);
  const words = [inner.message, outer.error, outer.message, outer.detail]
    .map(stringOf)
    .find(Boolean);

  // OpenRouter passes on what the provider behind it said.
  return `${words ?? message} ${stringOf(objectOf(inner.metadata).raw)}`;
}

function statedWindow(text: string): number | undefined {
  const digits = STATED_WINDOW.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);

  return digits ? Number(digits.replaceAll(',', '')) : undefined;
}

function retryAfter({ headers, message }: Refusal, now: number): number | undefined {
  const header = headers['retry-after']?.trim() || undefined;
  const candidates = [
    Number(headers['retry-after-ms']),
    Number(header) * 1000,
    Date.parse(header ?? '') - now,
    Number(/(?:"retryDelay":"|try again in )([\d.]+)s/.exec(message)?.[1]) * 1000,
  ];
  const ms = candidates.find(Number.isFinite);

  return ms === undefined ? undefined : Math.max(0, Math.ceil(ms));
}

const UNTRUSTED = /CERT|SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)/;
const WRONG_PROTOCOL = /^(EPROTO|ERR_SSL_(WRONG_VERSION|PACKET_LENGTH)|HPE_INVALID_CONSTANT)/;
const DROPPED = /^(ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE)$/;

/** Types whatever a request threw, in words that name the provider, the cause and the remedy. */
export function explain(error: unknown, endpoint: Endpoint, call: WireCall): Failure {
  if (error instanceof Failure) return error;
  if (error instanceof Refusal) return explainRefusal(error, endpoint, call);
  if (error instanceof BrokenStream) return explainBreakage(error.breakage, endpoint);

  const code = stringOf(objectOf(error).code);

  return code ? explainNetwork(code, messageOf(error), endpoint) : Failure.from(error);
}

function explainBreakage(breakage: Breakage, endpoint: Endpoint): Failure {
  const { provider, limits } = endpoint;
  const label = labelOf(provider);

  switch (breakage.kind) {
    case 'cut':
      return unavailable(
        `The connection to ${label} closed before the reply was whole. Try again.`,
      );

    case 'garbled':
      return unavailable(`${label} sent a broken event in the middle of its reply. Try again.`);

    case 'silent':
      return unavailable(
        `${label} sent no output for ${limits[breakage.limit]} s. Try again; if the model is just slow, raise limits.${breakage.limit} in config.json.`,
      );

    case 'endless':
      return new Failure(
        'model_rejected',
        `The reply from ${label} went on without end and was stopped. Try again, or choose another model.`,
      );

    case 'not_a_stream': {
      const what = isWebPage(breakage.start)
        ? 'a web page'
        : `"${quote(breakage.start, endpoint)}"`;

      return new Failure(
        'model_rejected',
        `${label} answered with ${what} instead of a model's event stream. ${checkBaseUrl(provider)}`,
      );
    }
  }
}

function explainNetwork(code: string, message: string, endpoint: Endpoint): Failure {
  const { provider, environment } = endpoint;
  const proxy = proxyFor(new URL(provider.baseUrl), environment);
  const label = labelOf(provider) + (proxy ? ` through the proxy ${proxy.host}` : '');
  const cause = quote(message, endpoint) || code;

  if (UNTRUSTED.test(code)) {
    return new Failure(
      'model_rejected',
      `The certificate of ${label} was not accepted: ${cause}. If a private authority signs it, set NODE_EXTRA_CA_CERTS to that authority's PEM file.`,
    );
  }

  if (WRONG_PROTOCOL.test(code)) {
    return new Failure(
      'model_rejected',
      `${label} does not speak the protocol in its address. Check the port, and whether it takes http:// or https://.`,
    );
  }

  if (DROPPED.test(code)) return explainBreakage({ kind: 'cut' }, endpoint);

  const suspect = provider.isSelfHosted ? 'that the server is running' : 'the network';
  const remedy = proxy ? 'the proxy, or add the host to NO_PROXY' : `${suspect}, and the base URL`;

  return unavailable(`Could not reach ${label}: ${cause}. Check ${remedy}.`);
}
