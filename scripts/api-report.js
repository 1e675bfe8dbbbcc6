// Holds the built library's types against the committed report. With --update, rewrites the report.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createTwoFilesPatch } from 'diff';
import { format } from 'prettier';
import ts from 'typescript';

const REPORT = 'docs/api-report.txt';
const SHARED = readdirSync('dist/library/chunks').filter((name) => name.endsWith('.d.ts'));
const FILES = [
  'index.d.ts',
  'testing.d.ts',
  'postgres.d.ts',
  ...SHARED.sort().map((name) => `chunks/${name}`),
];
const HEADING = '// The public types of berth-acp. Made by `npm run api:update`; do not edit.\n';

/** Comments promise nothing that a compiler could check, so they are left out. */
async function section(file) {
  const text = readFileSync(`dist/library/${file}`, 'utf8');
  const source = ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
  const bare = ts.createPrinter({ removeComments: true }).printFile(source);

  return `// ${file}\n\n${await format(bare, { parser: 'typescript', printWidth: 100, singleQuote: true })}`;
}

const built = [HEADING, ...(await Promise.all(FILES.map(section)))].join('\n');

if (process.argv.includes('--update')) {
  writeFileSync(REPORT, built);
} else {
  const promised = readFileSync(REPORT, 'utf8').replaceAll('\r\n', '\n');

  if (promised !== built) {
    console.error(createTwoFilesPatch(REPORT, 'dist/library', promised, built));
    console.error('The public types have changed. If that is meant, run `npm run api:update`.');
    process.exitCode = 1;
  }
}
