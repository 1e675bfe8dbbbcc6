// Holds the built library's types against the committed report, which --update rewrites, and checks
// that each can be imported.
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createTwoFilesPatch } from 'diff';
import { format } from 'oxfmt';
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

function parse(file) {
  const text = readFileSync(`dist/library/${file}`, 'utf8');

  return ts.createSourceFile(file, text, ts.ScriptTarget.Latest);
}

/** The types that a public signature names, and that no entry of the package exports. */
function unexported() {
  const statementsOf = (files) => files.flatMap((file) => [...parse(file).statements]);
  const isType = (node) =>
    ts.isInterfaceDeclaration(node) ||
    ts.isTypeAliasDeclaration(node) ||
    ts.isClassDeclaration(node);

  const exported = statementsOf(FILES.filter((file) => !file.startsWith('chunks/')))
    .filter(ts.isExportDeclaration)
    .flatMap(({ exportClause }) => exportClause.elements.map(({ name }) => name.text));

  return statementsOf(FILES)
    .filter(isType)
    .map(({ name }) => name.text)
    .filter((name) => !exported.includes(name));
}

/** Comments promise nothing that a compiler could check, so they are left out. */
async function section(file) {
  const bare = ts.createPrinter({ removeComments: true }).printFile(parse(file));

  const { code } = await format(file, bare, { printWidth: 100, singleQuote: true });

  return `// ${file}\n\n${code}`;
}

const built = [HEADING, ...(await Promise.all(FILES.map(section)))].join('\n');

const hidden = unexported();

if (hidden.length > 0) {
  console.error(`Public signatures name these types, so export them: ${hidden.join(', ')}.`);
  process.exitCode = 1;
}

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
