import type { ProviderApi } from '../../../ports/configuration.js';
import type { ModelInfo } from '../../../ports/model.js';
import { type ModelFacts, vendorsFacts } from './catalogue.js';
import { bareName } from './names.js';

/** What a model's name tells, wherever it is served. */
interface Family
  extends Omit<ModelFacts, 'prices' | 'longContextPrices'>, Pick<ModelInfo, 'tierPriceFactors'> {
  /** The most of its window that is used, unless the configuration sets one. */
  readonly usualWindow?: number;
  /** Its vendor's APIs. No other takes its tiers and verbosities. */
  readonly apis?: readonly ProviderApi[];
  readonly tiers?: readonly string[];
  readonly verbosities?: readonly string[];
}

export const LEVELS = ['low', 'medium', 'high'];

const CLAUDE: Family = {
  contextWindow: 200_000,
  maxOutputTokens: 64_000,
  apis: ['anthropic'],
  tiers: ['auto', 'standard_only'],
};
const BUDGETED = { efforts: LEVELS, thinksByBudget: true };
const GEMINI: Family = {
  contextWindow: 1_000_000,
  maxOutputTokens: 65_536,
  apis: ['google'],
  tiers: ['flex', 'priority'],
  tierPriceFactors: { flex: 0.5, priority: 1.8 },
};
const OPENAI: Family = {
  apis: ['openai-chat', 'openai-responses'],
  tiers: ['default', 'flex', 'priority'],
  tierPriceFactors: { flex: 0.5, priority: 2, fast: 2 },
};
const GPT: Family = {
  ...OPENAI,
  contextWindow: 272_000,
  // Above this, a model of 400,000 tokens refuses input, and a larger one charges double for it.
  usualWindow: 272_000,
  maxOutputTokens: 128_000,
  efforts: LEVELS,
  verbosities: LEVELS,
};

/** What the catalogue does not say, and figures for models that it lacks. The first match counts. */
const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^claude-3[.-]7/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-3[.-]5/, { ...CLAUDE, maxOutputTokens: 8192 }],
  [/^claude-3/, { ...CLAUDE, maxOutputTokens: 4096 }],
  [/^claude-opus-4(?![.-][5-9])/, { ...CLAUDE, ...BUDGETED, maxOutputTokens: 32_000 }],
  [/^claude-\w+-4(?![.-][6-9])/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-[a-z]+-(\d|latest)/, { ...CLAUDE, efforts: [...LEVELS, 'max'] }],

  [/^gpt-oss/, { images: false, efforts: LEVELS }],
  [/^gpt-3/, { contextWindow: 16_385, images: false }],
  [/^gpt-4(-\d{4})?$/, { contextWindow: 8192, images: false }],
  [/^gpt-4-32k/, { contextWindow: 32_000, images: false }],
  [/^gpt-4/, { ...OPENAI, tiers: ['default', 'priority'] }],
  [/^gpt-.*chat/, {}],
  [/^gpt-.*-pro/, { ...GPT, efforts: ['high'], tiers: [] }],
  [/^gpt-.*codex/, { ...GPT, verbosities: [] }],
  [/^gpt-5[.-]5\b/, { ...GPT, tierPriceFactors: { flex: 0.5, priority: 2.5, fast: 2.5 } }],
  [/^gpt-(\d|.*-latest$)/, GPT],
  [/^o3-mini/, { images: false, efforts: LEVELS }],
  [/^o[134](-|$)/, { ...OPENAI, contextWindow: 200_000, efforts: LEVELS }],

  [/^gemini-(1|2\.0)/, { ...GEMINI, maxOutputTokens: 8192, tiers: [] }],
  [/^gemini-2/, { ...GEMINI, ...BUDGETED }],
  [/^gemini-3-pro/, { ...GEMINI, efforts: ['low', 'high'] }],
  [/^gemini-/, { ...GEMINI, efforts: LEVELS }],

  [/^deepseek-(chat|reasoner|r1|v3)/, { images: false }],
  [/^deepseek-v4-pro/, { images: false, efforts: ['high', 'max'] }],
  [/^deepseek-(v\d|flash)/, { efforts: ['low', 'high', 'max'] }],
];

export function familyOf(name: string): Family {
  const bare = bareName(name);

  return { ...FAMILIES.find(([pattern]) => pattern.test(bare))?.[1], ...vendorsFacts(name) };
}

/** Tokens to think for, where a model takes a budget in place of an effort. */
export function thinkingBudget(effort: string): number {
  if (effort === 'low') return 2048;

  return effort === 'medium' ? 8192 : 24_576;
}
