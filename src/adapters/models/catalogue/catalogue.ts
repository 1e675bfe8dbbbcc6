import { HOSTED_PRESETS } from '../../../domain/setup/presets.js';
import type { ModelSettings, Provider } from '../../../ports/configuration.js';
import type { ModelInfo } from '../../../ports/model.js';
import { bareName, lastPartOf, releaseOf, spellingsOf } from './names.js';
import { FEATURED, tableOf } from './table.js';

/** What one source knows of a model. */
export interface ModelFacts extends ModelSettings, Pick<ModelInfo, 'longContextPrices'> {
  readonly efforts?: readonly string[];
  /** Whether it is told how many tokens to think for, rather than how hard. */
  readonly thinksByBudget?: boolean;
}

/** Closed models are the same behind any gateway, unlike open ones that anyone may host. */
const VENDORS: readonly (readonly [RegExp, string])[] = [
  [/^claude-/, 'anthropic'],
  [/^(gpt-\d|o\d|codex)/, 'openai'],
  [/^gemini-/, 'google'],
  [/^grok-/, 'xai'],
];

const UNPRICED = { prices: undefined, longContextPrices: undefined };

export function featuredModels(providerId: string): string[] {
  const prefix = `${providerId}/`;

  return FEATURED.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
}

/** The preset at the provider's address, whatever it is called; elsewhere, its own id. */
export function hostOf({ id, baseUrl, isSelfHosted }: Provider): string {
  if (isSelfHosted) return id;

  const hostIn = (address: string): string | undefined => address.split('/')[2];

  return HOSTED_PRESETS.find((preset) => hostIn(preset.baseUrl) === hostIn(baseUrl))?.id ?? id;
}

/** What the catalogue says of a model as this provider hosts it. */
export function lookUp(provider: Provider, name: string): ModelFacts {
  const host = hostOf(provider);
  const own = host === 'bedrock' ? undefined : rowIn(host, spellingsOf(name));
  const facts = own ?? vendorsFacts(name) ?? predecessorIn(host, name);

  if (name.endsWith(':free')) return { ...facts, ...UNPRICED, prices: { input: 0, output: 0 } };

  const { prices, longContextPrices } = bedrockRow(name) ?? facts ?? {};

  return { ...facts, prices, longContextPrices };
}

/** What its vendor says of a closed model, which holds wherever it is served. */
export function vendorsFacts(name: string): ModelFacts | undefined {
  const bare = bareName(name);
  const vendor = VENDORS.find(([pattern]) => pattern.test(bare))?.[1];
  if (!vendor) return undefined;

  return rowIn(vendor, spellingsOf(bare)) ?? predecessorIn(vendor, bare, true);
}

/** Bedrock's regions have prices of their own. */
function bedrockRow(name: string): ModelFacts | undefined {
  const id = lastPartOf(name);

  return /(?:anthropic|openai)\./.test(id) ? rowIn('bedrock', spellingsOf(id)) : undefined;
}

/**
 * For a model newer than the data: the newest of its line, or with `anyLine` the provider's ordinary
 * model. Prices change from one version to the next, so it gets none.
 */
function predecessorIn(host: string, name: string, anyLine = false): ModelFacts | undefined {
  const { line, version } = releaseOf(name);
  const newest = featuredModels(host).map((id) => ({ id, ...releaseOf(id) }));
  const known = newest.find((each) => each.line === line) ?? (anyLine ? newest[0] : undefined);
  if (!known || !(version >= known.version)) return undefined;

  return { ...rowIn(host, [known.id]), ...UNPRICED };
}

function rowIn(host: string, ids: readonly string[]): ModelFacts | undefined {
  const table = tableOf(host);

  for (const id of ids) {
    const start = table.indexOf(`\n${id.toLowerCase().replaceAll('.', '-')} `);
    if (start >= 0) return parseRow(table.slice(start, table.indexOf('\n', start + 1)));
  }

  return undefined;
}

function parseRow(row: string): ModelFacts {
  const [, window, limit, traits = '', efforts = '-', ...groups] = row.split(' ');
  const [base, ...longContextPrices] = groups.map((group) => {
    const [above = 0, input = 0, output = 0, cacheRead = 0, cacheWrite = 0] = group
      .split(',')
      .map(Number);

    return { above, prices: { input, output, cacheRead, cacheWrite } };
  });

  return {
    contextWindow: Number(window),
    images: traits.includes('i'),
    thinksByBudget: traits.includes('b'),
    prices: base?.prices,
    ...(limit !== '-' && { maxOutputTokens: Number(limit) }),
    ...(efforts !== '-' && { efforts: efforts.split(',') }),
    ...(longContextPrices.length > 0 && { longContextPrices }),
  };
}
