import { presetOf } from '../../domain/setup/presets.js';
import { AGENT_WINDOW } from '../../domain/setup/small-window.js';
import type { ModelSettings, Provider } from '../../ports/configuration.js';
import type { ModelInfo } from '../../ports/model.js';
import { lookUp, type ModelFacts } from './catalogue/catalogue.js';
import { familyOf, LEVELS } from './catalogue/families.js';
import type { OllamaModel } from './ollama-model.js';
import { requestRules } from './request-rules.js';
import { windowRemedy } from './window-remedy.js';

const UNKNOWN_WINDOW = 128_000;

/** The configuration beats the server, which beats the catalogue, which beats the family. */
export function modelInfo(
  provider: Provider,
  name: string,
  served: OllamaModel = {},
  server?: string,
): ModelInfo {
  const id = `${provider.id}/${name}`;
  const configured: ModelFacts = provider.models[name] ?? {};
  // Unlike a gateway's, the models of a known server may bear any name, and cost nothing.
  const listed = server || isLocalServer(provider) ? {} : lookUp(provider, name);
  const family = familyOf(name);
  const { tiers = [], verbosities = [] } = family.apis?.includes(provider.api) ? family : {};
  const priced = [configured, served, listed].find(({ prices }) => prices);
  // Ollama sets memory aside for the window that it is asked for.
  const usual =
    provider.api === 'ollama' ? AGENT_WINDOW : (listed.contextWindow ?? family.contextWindow);
  const window =
    configured.contextWindow ??
    Math.min(served.contextWindow ?? usual ?? UNKNOWN_WINDOW, family.usualWindow ?? Infinity);
  const efforts = served.efforts ?? listed.efforts ?? family.efforts;

  return {
    id,
    name: id,
    contextWindow: Math.min(window, served.largestWindow ?? Infinity),
    windowRemedy: windowRemedy(provider, name, served, server),
    maxOutputTokens:
      configured.maxOutputTokens ??
      served.maxOutputTokens ??
      listed.maxOutputTokens ??
      family.maxOutputTokens,
    images: configured.images ?? served.images ?? listed.images ?? family.images ?? true,
    ...requestRules(provider, name),
    reasoningEfforts: served.reasoning === false ? [] : effortsOf(configured, efforts),
    serviceTiers: tiers,
    verbosities,
    prices: pricesOf(priced?.prices),
    longContextPrices: priced?.longContextPrices,
    tierPriceFactors: family.tierPriceFactors,
  };
}

function isLocalServer({ id, api }: Provider): boolean {
  const preset = presetOf(id);

  return api === 'ollama' || (preset !== undefined && preset.defaultModel === undefined);
}

function effortsOf({ reasoning }: ModelSettings, known?: readonly string[]): readonly string[] {
  if (reasoning === false) return [];

  return known ?? (reasoning ? LEVELS : []);
}

function pricesOf(stated: ModelSettings['prices']): ModelInfo['prices'] {
  if (!stated) return undefined;

  const { input, output, cacheRead = input, cacheWrite = input } = stated;

  return { input, output, cacheRead, cacheWrite };
}
