import { MIB } from '../../domain/limits/units.js';
import type { ModelSettings, Provider, ProviderApi } from '../../ports/configuration.js';
import type { ModelInfo } from '../../ports/model.js';
import { lookUp } from './catalogue/catalogue.js';
import { type Family, familyOf, LEVELS } from './catalogue/families.js';

const UNKNOWN_WINDOW = 128_000;

const MAX_IMAGE_BYTES: Record<ProviderApi, number> = {
  anthropic: 5 * MIB,
  google: 18 * MIB,
  'openai-chat': 20 * MIB,
  'openai-responses': 20 * MIB,
};

/** The configuration beats the server, which beats the catalogue, which beats the family. */
export function modelInfo(provider: Provider, name: string, served: ModelSettings = {}): ModelInfo {
  const id = `${provider.id}/${name}`;
  const configured = provider.models[name] ?? {};
  const listed = lookUp(provider.id, name);
  const family = familyOf(name);
  const speaksOpenAi = provider.api.startsWith('openai');

  return {
    id,
    name: id,
    contextWindow:
      configured.contextWindow ??
      served.contextWindow ??
      listed.contextWindow ??
      family.contextWindow ??
      UNKNOWN_WINDOW,
    maxOutputTokens: configured.maxOutputTokens ?? family.maxOutputTokens,
    images: configured.images ?? served.images ?? family.images ?? true,
    maxImageBytes: MAX_IMAGE_BYTES[name.includes('claude') ? 'anthropic' : provider.api],
    reasoningEfforts: effortsOf(configured, family),
    serviceTiers: tiersOf(provider, family),
    verbosities: (speaksOpenAi && family.verbosities) || [],
    prices: pricesOf(configured.prices ?? listed.prices),
  };
}

function effortsOf({ reasoning }: ModelSettings, family: Family): readonly string[] {
  if (reasoning === false) return [];

  return family.efforts ?? (reasoning ? LEVELS : []);
}

function tiersOf(
  { api }: Provider,
  { tiers = [], anthropicTiers = [] }: Family,
): readonly string[] {
  if (api === 'google') return [];

  return api === 'anthropic' ? anthropicTiers : tiers;
}

function pricesOf(stated: ModelSettings['prices']): ModelInfo['prices'] {
  if (!stated) return undefined;

  const { input, output, cacheRead = input, cacheWrite = input } = stated;

  return { input, output, cacheRead, cacheWrite };
}
