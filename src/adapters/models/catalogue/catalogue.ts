import type { ModelSettings } from '../../../ports/configuration.js';
import { FEATURED, TABLE } from './table.js';

type CatalogueEntry = Pick<ModelSettings, 'contextWindow' | 'prices'>;

/** Closed models are the same behind any gateway, unlike open ones that anyone may host. */
const VENDORS: readonly (readonly [RegExp, string])[] = [
  [/^claude-/, 'anthropic'],
  [/^(gpt-\d|o\d|codex)/, 'openai'],
  [/^gemini-/, 'google'],
];

const SNAPSHOT = /-(latest|\d{8}|\d{4}-\d\d-\d\d|preview-\d\d-\d+)$/;

export function featuredModels(providerId: string): string[] {
  const prefix = `${providerId}/`;

  return FEATURED.filter((id) => id.startsWith(prefix)).map((id) => id.slice(prefix.length));
}

/** A model's name without the vendor that a gateway puts before it. */
export function bareName(name: string): string {
  return name.slice(name.lastIndexOf('/') + 1).toLowerCase();
}

export function lookUp(providerId: string, name: string): CatalogueEntry {
  const bare = bareName(name);
  const vendor = VENDORS.find(([pattern]) => pattern.test(bare))?.[1];
  const ids = [`${providerId}/${name}`];

  if (vendor) ids.push(...spellingsOf(bare).map((spelling) => `${vendor}/${spelling}`));

  for (const id of ids) {
    const start = TABLE.indexOf(`\n${id} `);
    if (start >= 0) return parseRow(TABLE.slice(start, TABLE.indexOf('\n', start + 1)));
  }

  return {};
}

function spellingsOf(name: string): string[] {
  const stem = name.replace(SNAPSHOT, '');

  return [
    name,
    stem,
    `${stem}-latest`,
    `${stem}-0`,
    stem.replaceAll('.', '-'),
    stem.replace(/-codex(-max)?$/, ''),
  ];
}

function parseRow(row: string): CatalogueEntry {
  const [contextWindow, input, output, cacheRead, cacheWrite] = row
    .split(' ')
    .slice(1)
    .map((cell) => (cell === '-' ? undefined : Number(cell)));

  if (input === undefined || output === undefined) return { contextWindow };

  return { contextWindow, prices: { input, output, cacheRead, cacheWrite } };
}
