import type { ModelSettings, Provider } from '../../ports/configuration.js';
import type { ModelInfo } from '../../ports/model.js';
import { lookUp } from './catalogue/catalogue.js';
import { type Family, familyOf, LEVELS } from './catalogue/families.js';
import { APIS } from './wires/apis.js';

const UNKNOWN_WINDOW = 128_000;

export const OFFLINE_MODEL: ModelInfo = {
  id: 'builtin/offline',
  name: 'Offline (no language model)',
  contextWindow: 1_000_000,
  images: false,
  reasoningEfforts: [],
  serviceTiers: [],
  verbosities: [],
};

/** The configuration beats the server, which beats the catalogue, which beats the family. */
export function modelInfo(provider: Provider, name: string, served: ModelSettings = {}): ModelInfo {
  const id = `${provider.id}/${name}`;
  const configured = provider.models[name] ?? {};
  const listed = lookUp(provider.id, name);
  const family = familyOf(name);
  const { tiers = [], verbosities = [] } = family.apis?.includes(provider.api) ? family : {};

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
    maxImageBytes: APIS[name.includes('claude') ? 'anthropic' : provider.api].maxImageBytes,
    reasoningEfforts: effortsOf(configured, family),
    serviceTiers: tiers,
    verbosities,
    prices: pricesOf(configured.prices ?? listed.prices),
  };
}

function effortsOf({ reasoning }: ModelSettings, family: Family): readonly string[] {
  if (reasoning === false) return [];

  return family.efforts ?? (reasoning ? LEVELS : []);
}

function pricesOf(stated: ModelSettings['prices']): ModelInfo['prices'] {
  if (!stated) return undefined;

  const { input, output, cacheRead = input, cacheWrite = input } = stated;

  return { input, output, cacheRead, cacheWrite };
}
