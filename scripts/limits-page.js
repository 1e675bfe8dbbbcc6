// Writes docs/limits.md from the limits and their comments. With --check, fails if it is outdated.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { format } from 'oxfmt';

const PAGE = 'docs/limits.md';
const GROUP = /^const (\w+)_LIMITS = \{[^]*?^\};/gm;
const LIMIT = /\/\*\*\s([^]*?)\s\*\/\s+(\w+): (.+),$/gm;

const HEADINGS = {
  SESSION: 'Sessions and turns',
  ATTACHMENT: 'Prompts',
  PRESENTATION: 'Updates and cards',
  MODEL: 'Model requests',
  FILE: 'Files',
  TERMINAL: 'Commands and fetches',
  CHECKPOINT: 'Checkpoints',
  EXTENSION: 'MCP, skills and commands',
  HOST: 'The shared host',
  SERVER: 'The server',
};

/** The limits that a user might change, which lead the page. */
const COMMON = `
  commandSeconds commandOutputCharacters backgroundCommands turnRequests subagents
  goalBudgetTokens compactAtPercent compactionKeepTokens instructionFileBytes modelFirstByteSeconds
  modelIdleSeconds modelRetries readLines searchMatches fetchCharacters
  mcpWaitSeconds mcpCallSeconds mcpTools residentSessions hostIdleSeconds
`
  .trim()
  .split(/\s+/);

const INTRODUCTION = `# Limits

To change a limit, set it under \`limits\` in [the configuration](configuration.md#configjson), as a plain number. Ki is
1,024 and Mi is 1,048,576.

\`\`\`json
{ "limits": { "commandSeconds": 600, "modelRetries": 8 } }
\`\`\``;

const RULES = `## Valid values

The sections below list every limit. All but the terminal client's can be set.

A limit in seconds takes fractions, and no timer runs for longer than 24.8 days. Every other limit is a whole number.
Each must be above 0, except that names ending in \`Retries\`, \`WaitSeconds\` or \`DelaySeconds\` also take 0. A few have a
higher minimum, which [the schema](config.schema.json) gives.

One limit is fixed: JSON may nest 256 levels. Deeper tool arguments are refused, and the deeper part of an MCP message
becomes a note.`;

function shown(value) {
  return value
    .replace(/^\d+(?: \* \d+)+$/, (product) => product.split('*').reduce((a, b) => a * b))
    .replace(/^(?:(.+) \* )?([KM])IB$/, (_all, count = '1', unit) => `${count} ${unit}i`)
    .replaceAll('_', ',');
}

/** The row of each limit in a source text, by its name. */
function rowsOf(source) {
  return new Map(
    [...source.slice(source.indexOf('_LIMITS = {')).matchAll(LIMIT)].map(
      ([, comment, name, value]) => [
        name,
        `| \`${name}\` | ${shown(value)} | ${comment.replace(/\s*\n\s*\*/g, '').replace(/^\W*\* /, '')} |`,
      ],
    ),
  );
}

function section(heading, rows, names = [...rows.keys()]) {
  const chosen = names.map((name) => rows.get(name) ?? assert.fail(`No limit is named ${name}.`));

  return [`## ${heading}\n`, '| Name | Default | Limits |', '|-|-|-|', ...chosen].join('\n');
}

const source = readFileSync('src/domain/base/limits.ts', 'utf8');

const parts = [
  INTRODUCTION,
  section('Those that you might change', rowsOf(source), COMMON),
  RULES,
  ...[...source.matchAll(GROUP)].map(([group, name]) =>
    section(HEADINGS[name] ?? name, rowsOf(group)),
  ),
  section('The terminal client', rowsOf(readFileSync('src/client/limits.ts', 'utf8'))),
];
const { code: page } = await format('limits.md', parts.join('\n\n'), { printWidth: 100 });

if (!process.argv.includes('--check')) {
  writeFileSync(PAGE, page);
} else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error(`${PAGE} is outdated. Run: npm run docs:limits`);
  process.exitCode = 1;
}
