import {
  countOf,
  type JsonObject,
  listOf,
  objectOf,
  stringOf,
} from '../../../domain/base/text/json.js';
import type { ModelFacts } from './catalogue.js';

type Fields = Readonly<JsonObject>;

const EFFORTS = ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'];

/** What an entry in a provider's list of models says besides the window, in any vendor's form. */
export function listedFacts(entry: Fields, contextWindow: number | undefined): ModelFacts {
  const limits = [
    objectOf(entry.top_provider).max_completion_tokens,
    entry.max_completion_tokens,
    entry.outputTokenLimit,
    // Elsewhere than in Anthropic's form, this may be the window.
    entry.max_input_tokens && entry.max_tokens,
  ];

  return {
    contextWindow,
    // A limit near the window says only that there is none.
    maxOutputTokens: limits.map(countOf).find((each) => each && each * 2 <= (contextWindow ?? 0)),
    images: takesImages(entry),
    efforts: effortsOf(entry),
    ...pricesOf(objectOf(entry.pricing)),
  };
}

function takesImages({ architecture, capabilities }: Fields): boolean | undefined {
  const modalities = listOf(objectOf(architecture).input_modalities);
  if (modalities.length > 0) return modalities.includes('image');

  const { image_input: input, vision = objectOf(input).supported } = objectOf(capabilities);

  return typeof vision === 'boolean' ? vision : undefined;
}

function effortsOf({ reasoning, capabilities }: Fields): string[] | undefined {
  const named = listOf(objectOf(reasoning).supported_efforts);
  const flagged = objectOf(objectOf(capabilities).effort);
  const efforts = EFFORTS.filter(
    (effort) => named.includes(effort) || objectOf(flagged[effort]).supported === true,
  );

  return efforts.length > 0 ? efforts : undefined;
}

/** OpenRouter's, as text in dollars a token. A router's are negative, since they vary. */
function pricesOf(pricing: Fields): Pick<ModelFacts, 'prices' | 'longContextPrices'> {
  const prices = perMillion(pricing);
  if (!prices) return {};

  const longContextPrices = listOf(pricing.overrides)
    .map(objectOf)
    .filter((each) => countOf(each.min_prompt_tokens) && !(each.utc_days ?? each.utc_end))
    .map((each) => ({
      above: countOf(each.min_prompt_tokens),
      prices: perMillion({ ...pricing, ...each }) ?? prices,
    }))
    .sort((a, b) => a.above - b.above);

  return { prices, ...(longContextPrices.length > 0 && { longContextPrices }) };
}

function perMillion(pricing: Fields): Required<NonNullable<ModelFacts['prices']>> | undefined {
  const [input, output, cacheRead, cacheWrite] = [
    pricing.prompt,
    pricing.completion,
    pricing.input_cache_read,
    pricing.input_cache_write,
  ].map((price) => {
    const text = stringOf(price);

    return /^\d{1,3}(\.\d+)?$/.test(text) ? Number(`${text}e6`) : undefined;
  });

  if (input === undefined || output === undefined) return undefined;

  return { input, output, cacheRead: cacheRead ?? input, cacheWrite: cacheWrite || input };
}
