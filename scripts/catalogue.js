// Writes the table of models from the data in pi's package. The package is fetched here and is no
// dependency, since it needs Node 22 and brings four vendors' SDKs with it.
import { createHash } from 'node:crypto';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execaSync } from 'execa';

const SOURCE = '@earendil-works/pi-ai@1.11.0';
const INTEGRITY =
  'sha512-6quCF6jSNXafeD/zgE7rZR8dahTE31w+UQ4WRCzCxqi3Yuzv3dZrtDbmuwV/QfgCWxUJktvwAGWCRYfvbClyjQ==';

const TARGET = new URL('../src/adapters/models/catalogue/table.ts', import.meta.url);
const DATA = 'package/dist/providers/data';
const EFFORTS = ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'];

/**
 * For each preset, the lines whose newest model a picker offers, the ordinary one first. `retired`
 * is a host that still serves models which their vendor no longer lists.
 */
const PROVIDERS = {
  anthropic: {
    lines: ['claude-sonnet-#', 'claude-opus-#', 'claude-fable-#', 'claude-haiku-#'],
    retired: ['amazon-bedrock', /^(?:global\.)?anthropic\.(.+?)(?:-\d{8})?(?:-v\d(?::\d)?)?$/],
  },
  openai: {
    lines: ['gpt-#-sol', 'gpt-#-astra', 'gpt-#-terra', 'gpt-#-luna', 'gpt-#-codex', 'gpt-#-mini'],
    retired: ['openrouter', /^openai\/((?:gpt-[345]|o\d)[^:]*)$/],
  },
  google: {
    lines: ['gemini-#-hydrogen', 'gemini-#-neon', 'gemini-#-carbon', 'gemini-#-flash-lite'],
  },
  openrouter: {
    lines: [
      'anthropic/claude-sonnet-#',
      'anthropic/claude-opus-#',
      'openai/gpt-#-sol',
      'google/gemini-#-hydrogen',
      'deepseek/deepseek-v#-pro',
      'moonshotai/kimi-k#-pro',
      'z-ai/glm-#',
    ],
  },
  deepseek: {
    lines: ['deepseek-v#-pro', 'deepseek-flash'],
    aliases: { 'deepseek-flash': 'deepseek-v4-flash' },
  },
  mistral: { lines: ['mistral-large-#', 'mistral-medium-latest', 'mistral-#-flash'] },
  xai: { lines: ['grok-#'] },
  groq: { lines: ['openai/gpt-oss-120b', 'qwen/qwen#-27b'] },
  cerebras: { lines: ['gpt-oss-120b', 'qwen-#-27b'] },
  together: { lines: ['moonshotai/Kimi-K#-Pro', 'zai-org/GLM-#', 'deepseek-ai/DeepSeek-V#-Flash'] },
  fireworks: {
    lines: ['models/kimi-k3p1-pro', 'routers/glm-latest', 'routers/deepseek-flash-latest'].map(
      (id) => `accounts/fireworks/${id}`,
    ),
  },
  moonshot: { file: 'moonshotai', lines: ['kimi-k#-pro', 'kimi-k#-code'] },
  zai: { lines: ['glm-#', 'glm-#-flash'] },
  // No preset: it is here for the prices of its regions.
  bedrock: { file: 'amazon-bedrock', keep: /anthropic\.claude|openai\.gpt-\d/, lines: [] },
};

function unpack(folder) {
  execaSync('npm', ['pack', '--ignore-scripts', SOURCE], { cwd: folder });

  const [archive] = readdirSync(folder);
  const bytes = readFileSync(join(folder, archive));
  const digest = `sha512-${createHash('sha512').update(bytes).digest('base64')}`;
  if (digest !== INTEGRITY) throw new Error(`${SOURCE} is not the pinned file, but ${digest}.`);

  execaSync('tar', ['-xzf', archive, DATA], { cwd: folder });
}

function modelsIn(folder, file) {
  const byApi = JSON.parse(readFileSync(join(folder, DATA, `${file}.json`), 'utf8'));

  return Object.values(byApi)
    .flatMap(Object.values)
    .filter(({ type }) => type === 'chat');
}

function retiredIn(folder, [file, pattern]) {
  const isGlobal = ({ id }) => Number(id.startsWith('global.'));

  return modelsIn(folder, file)
    .filter(({ id }) => pattern.test(id))
    .sort((a, b) => isGlobal(b) - isGlobal(a))
    .map((model) => ({ ...model, id: pattern.exec(model.id)[1] }));
}

function thinksByBudget({ id, reasoning, thinkingLevelMap, compat }) {
  const takesEffort = thinkingLevelMap || compat?.forceAdaptiveThinking;

  return reasoning && !takesEffort && /^(claude|gemini)-/.test(id);
}

/** A level that the data leaves out is taken, if it is one of the usual three. */
function effortsOf(model) {
  const { provider, reasoning, thinkingLevelMap: levels, compat } = model;
  const isKnown = levels || thinksByBudget(model) || provider === 'openrouter';
  if (!reasoning || !isKnown || compat?.supportsReasoningEffort === false) return [];

  const isTaken = (effort) =>
    levels?.[effort] === undefined ? /^(low|medium|high)$/.test(effort) : levels[effort] !== null;

  return EFFORTS.filter(isTaken).map((effort) => (effort === 'off' ? 'none' : effort));
}

/** The data has 0 where no price is known, and where cached tokens have none of their own. */
function pricesOf({ id, cost }) {
  if (!(cost.input > 0) && !id.endsWith(':free')) return [];

  return [cost, ...(cost.tiers ?? [])].map(({ inputTokensAbove = 0, input, output, ...cache }) =>
    [inputTokensAbove, input, output, cache.cacheRead || input, cache.cacheWrite || input].join(),
  );
}

const keyOf = ({ id }) => id.toLowerCase().replaceAll('.', '-');

function rowOf(model) {
  const { contextWindow, maxTokens, input } = model;
  const traits = `${input.includes('image') ? 'i' : ''}${thinksByBudget(model) ? 'b' : ''}`;
  const efforts = effortsOf(model).join();
  // A limit near the window says only that there is none.
  const output = maxTokens * 2 > contextWindow ? '-' : maxTokens;

  const facts = [contextWindow, output, traits || '-', efforts || '-', ...pricesOf(model)];

  return `${keyOf(model)} ${facts.join(' ')}`;
}

function newest(line, models) {
  const pattern = new RegExp(`^${line.replace('#', '(\\d\\d?(?:[.-]\\d)?)')}$`);
  const version = (id) => Number(pattern.exec(id)[1]?.replace('-', '.'));
  const ids = models.map(({ id }) => id).filter((id) => pattern.test(id));
  if (ids.length === 0) throw new Error(`${SOURCE} has no model of the line ${line}.`);

  return ids.sort((a, b) => version(b) - version(a))[0];
}

function sourceFrom(folder) {
  const featured = [];
  const tables = [];

  for (const [id, provider] of Object.entries(PROVIDERS)) {
    const { file = id, keep = /./, lines, retired, aliases = {} } = provider;
    const current = modelsIn(folder, file).filter((model) => keep.test(model.id));
    const renamed = current.map((model) => ({ ...model, id: aliases[model.id] ?? model.id }));
    const models = [...current, ...renamed, ...(retired ? retiredIn(folder, retired) : [])].filter(
      (model, index, all) => all.findIndex((other) => keyOf(other) === keyOf(model)) === index,
    );

    featured.push(...lines.map((line) => `  '${id}/${newest(line, current)}',`));
    tables.push(`    case '${id}':\n      return \`\n${models.map(rowOf).join('\n')}\n\`;`);
  }

  return `// Generated by scripts/catalogue.js from ${SOURCE} (MIT, Mario Zechner). Do not edit.

/** The newest model of each line. A provider's first is its ordinary one. */
export const FEATURED = [
${featured.join('\n')}
];

/**
 * A line for each model: its id in lower case with dashes for dots, its window, its output limit,
 * \`i\` for images and \`b\` for thinking by budget, its efforts, and its prices. Each group of prices
 * is the input tokens above which it holds, then US dollars a million tokens of input, output,
 * cache read and cache write. As a function, it takes no room in the heap until it is called.
 */
export function tableOf(provider: string): string {
  switch (provider) {
${tables.join('\n')}
    default:
      return '';
  }
}
`;
}

const folder = mkdtempSync(join(tmpdir(), 'berth-catalogue-'));

try {
  unpack(folder);
  writeFileSync(TARGET, sourceFrom(folder));
} finally {
  rmSync(folder, { recursive: true, force: true });
}
