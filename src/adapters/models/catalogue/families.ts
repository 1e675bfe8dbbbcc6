import type { ProviderApi } from '../../../ports/configuration.js';
import { bareName } from './catalogue.js';

/** What the price catalogue does not say about a model. */
export interface Family {
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  readonly images?: boolean;
  readonly efforts?: readonly string[];
  /** Whether it is told how many tokens to think for, rather than how hard. */
  readonly thinksByBudget?: boolean;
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
};
const OPENAI: Family = {
  apis: ['openai-chat', 'openai-responses'],
  tiers: ['default', 'flex', 'priority'],
};
const GPT: Family = {
  ...OPENAI,
  contextWindow: 272_000,
  maxOutputTokens: 128_000,
  verbosities: LEVELS,
};

/** The first match counts. A vendor's last rule also covers models newer than this list. */
const FAMILIES: readonly (readonly [RegExp, Family])[] = [
  [/^claude-3[.-]7/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-3[.-]5/, { ...CLAUDE, maxOutputTokens: 8192 }],
  [/^claude-3/, { ...CLAUDE, maxOutputTokens: 4096 }],
  [/^claude-opus-4(?![.-][5-9])/, { ...CLAUDE, ...BUDGETED, maxOutputTokens: 32_000 }],
  [/^claude-\w+-4(?![.-][6-9])/, { ...CLAUDE, ...BUDGETED }],
  [/^claude-\w+-4[.-]6/, { ...CLAUDE, efforts: [...LEVELS, 'max'] }],
  [/^claude-[a-z]+-\d/, { ...CLAUDE, efforts: [...LEVELS, 'xhigh', 'max'] }],

  [/^gpt-oss/, { images: false, efforts: LEVELS }],
  [/^gpt-(3|4(-32k|-\d{4})?$)/, { images: false }],
  [/^gpt-4/, { ...OPENAI, tiers: ['default', 'priority'] }],
  [/^gpt-.*chat/, {}],
  [/^gpt-.*-pro/, { ...GPT, efforts: ['high'], tiers: [] }],
  [/^gpt-5(\.1)?-codex(?!-max)/, { ...GPT, efforts: LEVELS, verbosities: [] }],
  [/^gpt-.*codex/, { ...GPT, efforts: [...LEVELS, 'xhigh'], verbosities: [] }],
  [/^gpt-5(-|$)/, { ...GPT, efforts: ['minimal', ...LEVELS] }],
  [/^gpt-5\.1(-|$)/, { ...GPT, efforts: ['none', ...LEVELS] }],
  [/^gpt-5\.[2-5]/, { ...GPT, efforts: ['none', ...LEVELS, 'xhigh'] }],
  [/^gpt-5\./, { ...GPT, efforts: ['none', ...LEVELS, 'xhigh', 'max'] }],
  [/^gpt-\d/, { ...GPT, efforts: [...LEVELS, 'xhigh', 'max'] }],
  [/^o3-mini/, { images: false, efforts: LEVELS }],
  [/^o[134](-|$)/, { ...OPENAI, contextWindow: 200_000, efforts: LEVELS }],

  [/^gemini-(1|2\.0)/, { ...GEMINI, maxOutputTokens: 8192, tiers: [] }],
  [/^gemini-2/, { ...GEMINI, ...BUDGETED }],
  [/^gemini-3-pro/, { ...GEMINI, efforts: ['low', 'high'] }],
  [/^gemini-/, { ...GEMINI, efforts: LEVELS }],

  [/^deepseek-(chat|reasoner|r1|v3)/, { images: false }],
  [/^deepseek-(v\d|flash)/, { efforts: ['low', 'high', 'max'] }],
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
