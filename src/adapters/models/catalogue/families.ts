import { bareName } from './catalogue.js';

/** What the price catalogue does not say about a model. */
export interface Family {
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  readonly images?: boolean;
  readonly efforts?: readonly string[];
  /** Whether it is told how many tokens to think for, rather than how hard. */
  readonly thinksByBudget?: boolean;
  /** Service tiers on OpenAI's two APIs, and on Anthropic's. */
  readonly tiers?: readonly string[];
  readonly anthropicTiers?: readonly string[];
  readonly verbosities?: readonly string[];
}

export const LEVELS = ['low', 'medium', 'high'];

const CLAUDE = {
  contextWindow: 200_000,
  maxOutputTokens: 64_000,
  anthropicTiers: ['auto', 'standard_only'],
};
const BUDGETED = { efforts: LEVELS, thinksByBudget: true };
const GEMINI = { contextWindow: 1_000_000, maxOutputTokens: 65_536 };
const GPT = {
  contextWindow: 400_000,
  maxOutputTokens: 128_000,
  tiers: ['default', 'flex', 'priority'],
  verbosities: LEVELS,
};

/** The first match counts. A vendor's last rule also covers models newer than this list. */
const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^claude-3[.-]7/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-3[.-]5/, { ...CLAUDE, maxOutputTokens: 8192 }],
  [/^claude-3/, { ...CLAUDE, maxOutputTokens: 4096 }],
  [/^claude-opus-4([.-][01])?(-\d{8})?$/, { ...CLAUDE, ...BUDGETED, maxOutputTokens: 32_000 }],
  [/^claude-\w+-4([.-][0-5])?(-\d{8}|-latest)?$/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-\w+-4[.-]6/, { ...CLAUDE, efforts: [...LEVELS, 'max'] }],
  [/^claude-[a-z]+-\d/, { ...CLAUDE, efforts: [...LEVELS, 'xhigh', 'max'] }],

  [/^gpt-oss/, { images: false, efforts: LEVELS }],
  [/^gpt-(3|4(-32k|-\d{4})?$)/, { images: false }],
  [/^gpt-4/, { tiers: ['default', 'priority'] }],
  [/^gpt-.*chat/, {}],
  [/^gpt-.*-pro/, { ...GPT, efforts: ['high'], tiers: [] }],
  [/^gpt-5(\.1)?-codex(?!-max)/, { ...GPT, efforts: LEVELS, verbosities: [] }],
  [/^gpt-.*codex/, { ...GPT, efforts: [...LEVELS, 'xhigh'], verbosities: [] }],
  [/^gpt-5(-|$)/, { ...GPT, efforts: ['minimal', ...LEVELS] }],
  [/^gpt-5\.1(-|$)/, { ...GPT, efforts: ['none', ...LEVELS] }],
  [/^gpt-5\./, { ...GPT, efforts: ['none', ...LEVELS, 'xhigh'] }],
  [/^gpt-\d/, { ...GPT, efforts: [...LEVELS, 'xhigh'] }],
  [/^o3-mini/, { images: false, efforts: LEVELS }],
  [/^o[134](-|$)/, { contextWindow: 200_000, efforts: LEVELS, tiers: GPT.tiers }],

  [/^gemini-(1|2\.0)/, { ...GEMINI, maxOutputTokens: 8192 }],
  [/^gemini-2/, { ...GEMINI, ...BUDGETED }],
  [/^gemini-3-pro/, { ...GEMINI, efforts: ['low', 'high'] }],
  [/^gemini-/, { ...GEMINI, efforts: LEVELS }],

  [/^deepseek-(chat|reasoner|r1|v3)/, { images: false }],
  [/^deepseek-v\d/, { efforts: ['low', 'high', 'max'] }],
];

export function familyOf(name: string): Family {
  const bare = bareName(name);

  return FAMILIES.find(([pattern]) => pattern.test(bare))?.[1] ?? {};
}

/** Tokens to think for, where a model takes a budget in place of an effort. */
export function thinkingBudget(effort: string): number {
  if (effort === 'low') return 2048;

  return effort === 'medium' ? 8192 : 24_576;
}
