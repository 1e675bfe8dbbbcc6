import { Failure, messageOf } from '../../domain/base/failure.js';
import { objectOf, stringOf } from '../../domain/base/text/json.js';
import { proxyFor } from '../../domain/setup/proxy.js';
import { type Endpoint, labelOf } from './endpoint.js';
import { checkBaseUrl, explainRefusal, isWebPage, quote, unavailable } from './explain-refusal.js';
import { type Breakage, BrokenStream, Refusal } from './faults.js';
import type { WireCall } from './wires/wire.js';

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
