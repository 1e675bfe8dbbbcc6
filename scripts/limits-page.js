// Writes docs/limits.md from the limits and their comments. With --check, fails if it is outdated.
import { readFileSync, writeFileSync } from 'node:fs';
import { format } from 'prettier';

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
  EXTENSION: 'MCP, skills and commands',
  HOST: 'The shared host',
};

const INTRODUCTION = `# Limits

Every limit but the terminal client's can be set under \`limits\` in [the configuration](configuration.md), as a plain
number. Ki is 1,024 and Mi is 1,048,576. \`npm run docs:limits\` writes this page from the source.

A limit in seconds takes fractions, and no timer runs for longer than 24.8 days. Every other limit is a whole number.
Each must be above 0, except that names ending in \`Retries\`, \`WaitSeconds\` or \`DelaySeconds\` also take 0. A few have a
higher minimum, which [the schema](config.schema.json) gives. Any other value is refused, with its line and name.

One limit is fixed: JSON may nest 256 levels. Deeper tool arguments are refused, and the deeper part of an MCP message
becomes a note.`;

function shown(value) {
  return value
    .replace(/^\d+(?: \* \d+)+$/, (product) => product.split('*').reduce((a, b) => a * b))
    .replace(/^(?:(.+) \* )?([KM])IB$/, (_all, count = '1', unit) => `${count} ${unit}i`)
    .replaceAll('_', ',');
}

function section(heading, source) {
  const rows = [...source.slice(source.indexOf('_LIMITS = {')).matchAll(LIMIT)].map(
    ([, comment, name, value]) =>
      `| \`${name}\` | ${shown(value)} | ${comment.replace(/\s*\n\s*\*/g, '').replace(/^\W*\* /, '')} |`,
  );

  return [`## ${heading}\n`, '| Name | Default | Limits |', '|-|-|-|', ...rows].join('\n');
}

const groups = readFileSync('src/domain/base/limits.ts', 'utf8').matchAll(GROUP);
const sections = [...groups].map(([source, name]) => section(HEADINGS[name] ?? name, source));
const client = section('The terminal client', readFileSync('src/client/limits.ts', 'utf8'));

const parts = [INTRODUCTION, ...sections, client];
const page = await format(parts.join('\n\n'), { parser: 'markdown', printWidth: 100 });

if (!process.argv.includes('--check')) {
  writeFileSync(PAGE, page);
} else if (readFileSync(PAGE, 'utf8') !== page) {
  console.error(`${PAGE} is outdated. Run: npm run docs:limits`);
  process.exitCode = 1;
}
