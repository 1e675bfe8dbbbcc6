import { Failure, type FailureOptions, messageOf } from '../../domain/base/failure.js';
import { oneLine } from '../../domain/base/text/cut.js';
import { objectOf, stringOf } from '../../domain/base/text/json.js';
import { MASK, Redactor } from '../../domain/base/text/redactor.js';
import { credentialSourceOf } from '../../domain/setup/account.js';
import { proxyFor } from '../../domain/setup/proxy.js';
import type { Provider } from '../../ports/configuration.js';
import { type Endpoint, labelOf } from './endpoint.js';
import { type Breakage, BrokenStream, Refusal } from './faults.js';
import { type Cause, causeOf, isWebPage } from './refusal-cause.js';
import { AFFORDABLE_TOKENS, STATED_WINDOW } from './refusal-signs.js';
import { blamedTool, imageExcess } from './request-faults.js';
import { APIS } from './wires/apis.js';
import type { WireCall } from './wires/wire.js';

const QUOTE_LENGTH = 500;

/** A key of up to this length is a placeholder such as `test`, and also an ordinary word. */
const PLACEHOLDER_LENGTH = 6;

function unavailable(message: string): Failure {
  return new Failure('model_unavailable', message, { retryable: true });
}

/** A server's own words, on one line and without any key. */
function quote(text: string, { provider, secrets }: Endpoint): string {
  const key = provider.apiKey?.trim() ?? '';
  const withoutKey = key.length > PLACEHOLDER_LENGTH ? text.replaceAll(key, MASK) : text;

  return oneLine(new Redactor(secrets).text(withoutKey), QUOTE_LENGTH).replace(/\.$/, '');
}

function checkBaseUrl({ api }: Provider): string {
  return `Check that the base URL is that of ${APIS[api].address}.`;
}

interface Wording {
  readonly code?: string;
  /** What the provider did. */
  readonly what?: string;
  readonly advice: string;
  /** What the account, or the provider, has run out of. */
  readonly lacks?: 'quota' | 'capacity';
}

const PASSING = {
  code: 'model_unavailable',
  advice: 'Try again in a while, or choose another model.',
};

/** The causes whose wording depends on the provider or the request. */
type Particular = 'bad_key' | 'redirected' | 'wrong_address' | 'unknown_model' | 'no_memory';

const WORDINGS: Record<Exclude<Cause, Particular>, Wording> = {
  conversation_stopped: {
    code: 'safety_stop',
    what: 'stopped this conversation',
    advice:
      'The stop is final, for any model. Review what the agent has done. Then /clear starts a new conversation, or /rewind goes back to before the stop.',
  },
  filtered: {
    code: 'content_refused',
    what: 'refused the content',
    advice: 'This turn is left out of later requests. If they are refused too, use /clear.',
  },
  withheld: {
    what: 'withheld the reply',
    advice: 'The work so far is kept. Send a message to go on.',
  },
  account_held: { advice: 'The provider has suspended the account. Contact its support.' },
  forbidden: { advice: "Check the account's settings and permissions with the provider." },
  no_credit: { lacks: 'quota', advice: "Check the account's credit and spending limits." },
  over_budget: {
    lacks: 'quota',
    advice: 'Add credit, or set the model\'s "maxOutputTokens" in config.json to what it covers.',
  },
  day_spent: {
    lacks: 'quota',
    advice: "The day's quota is spent. Raise it, or choose another model.",
  },
  no_tools: {
    advice:
      'Berth needs tool calls. Choose a model that makes them, or turn them on in the server.',
  },
  bad_schema: {
    code: 'schema_rejected',
    advice:
      "It cannot use a tool's schema. Turn off the MCP server that gives it, or choose another model.",
  },
  wrong_region: { advice: 'It does not serve this region. Choose another provider.' },
  proxy_login: { advice: 'Give the proxy a user and password in its variable.' },
  no_vision: {
    code: 'images_unsupported',
    what: 'takes no images with this model',
    advice: 'Choose a model with vision.',
  },
  bad_image: {
    code: 'image_rejected',
    what: 'refused an image',
    advice: 'Send a smaller PNG or JPEG.',
  },
  overflow: {
    code: 'context_overflow',
    what: "found the conversation too long for the model's window",
    advice: 'Use /compact, or a model with a larger window.',
  },
  bad_signature: {
    code: 'signature_rejected',
    what: "refused the model's earlier reasoning",
    advice: 'If it keeps refusing, use /compact or /clear.',
  },
  rate_limited: { ...PASSING, what: 'is limiting requests' },
  budget_busy: { ...PASSING, what: 'is holding the credit for other requests' },
  busy: { ...PASSING, what: 'failed to answer', lacks: 'capacity' },
  unknown: {
    code: 'request_rejected',
    advice:
      "Check the model's settings, use /compact if the conversation is long, or choose another model.",
  },
};

const NO_TOOLS_IN_OLLAMA = {
  advice: 'Berth needs tool calls. Choose a model for which `ollama show` lists "tools".',
};

function isOllama({ id, api }: Provider): boolean {
  return id === 'ollama' || api === 'ollama';
}

function memoryAdvice({ provider, name, info }: WireCall): string {
  const others = 'free some memory, or choose a smaller model.';
  if (provider.api !== 'ollama') return `Lower the server's context length, ${others}`;

  return `Berth asked for a window of ${info.contextWindow} tokens. Set a smaller "contextWindow" for "${name}" under providers.${provider.id}.models in config.json and open a new session, ${others}`;
}

function explainRefusal(refusal: Refusal, endpoint: Endpoint, call: WireCall): Failure {
  const { provider } = endpoint;
  const label = labelOf(provider);
  const cause = causeOf(refusal, call.request);
  const words = isWebPage(refusal.message)
    ? 'a web page'
    : quote(wordsOf(refusal), endpoint) || 'no reason given';
  const said = refusal.status ? `${words} (status ${refusal.status})` : words;

  function worded({
    code = 'model_rejected',
    what = 'refused the request',
    advice,
    lacks,
  }: Wording): Failure {
    const figures = figuresOf(code, cause, refusal, call, endpoint.clock.now());

    return new Failure(code, `${label} ${what}: ${said}. ${advice}`, {
      retryable: code === PASSING.code,
      data: lacks ? { ...figures, lacks } : figures,
    });
  }

  switch (cause) {
    case 'bad_key': {
      const source = credentialSourceOf(provider);
      const advice =
        provider.apiKeyCommand === undefined
          ? 'Put a valid key there, or run `berth login`.'
          : 'Check that the command prints a valid key for this address.';
      const what = source
        ? `refused the key from ${source}`
        : `wants a key, and there is none in ${provider.keySource}`;

      return new Failure('auth_required', `${label} ${what}: ${said}. ${advice}`);
    }

    case 'redirected': {
      const target = quote(refusal.headers.location?.split('?')[0] ?? 'elsewhere', endpoint);

      return new Failure(
        'model_rejected',
        `${label} redirects to ${target}, and Berth sends keys only where it is told to. ${checkBaseUrl(provider)}`,
      );
    }

    case 'wrong_address':
      return worded({ advice: checkBaseUrl(provider) });

    case 'no_memory':
      return worded({ what: 'has too little memory for the model', advice: memoryAdvice(call) });

    case 'unknown_model':
      if (isOllama(provider) && /model.{0,200}not found/.test(refusal.message)) {
        return worded({
          advice: `Run \`ollama pull ${call.name}\`, or choose a model from \`ollama list\`.`,
        });
      }

      return worded({
        advice: `Check that it has a model named "${call.name}". ${checkBaseUrl(provider)}`,
      });

    case 'no_tools':
      return worded(isOllama(provider) ? NO_TOOLS_IN_OLLAMA : WORDINGS.no_tools);

    default:
      return worded(WORDINGS[cause]);
  }
}

/** What a refusal states that its remedy needs. */
function figuresOf(
  code: string,
  cause: Cause,
  refusal: Refusal,
  { request, provider, info }: WireCall,
  now: number,
): FailureOptions['data'] {
  if (cause === 'bad_schema') return blamedTool(refusal.message, request.tools);
  if (cause === 'bad_image') return imageExcess(refusal.message, refusal.status);

  if (code === PASSING.code) {
    const retryAfterMs = retryAfter(refusal, now);

    return retryAfterMs === undefined ? undefined : { retryAfterMs };
  }

  const askedFor = provider.api === 'ollama' && info.contextWindow;
  const window = cause === 'overflow' && (statedWindow(refusal.message) ?? askedFor);
  if (window) return { window };

  const affordable = cause === 'over_budget' && AFFORDABLE_TOKENS.exec(refusal.message)?.[1];

  return affordable ? { affordableTokens: Number(affordable) } : undefined;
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

  const running = isOllama(provider)
    ? 'Ollama is running (`ollama serve`)'
    : 'the server is running';
  const suspect = provider.isSelfHosted ? `that ${running}` : 'the network';
  const remedy = proxy ? 'the proxy, or add the host to NO_PROXY' : `${suspect}, and the base URL`;

  return unavailable(`Could not reach ${label}: ${cause}. Check ${remedy}.`);
}
