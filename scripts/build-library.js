// Adds to the built command all else that the package ships: the library, its types, the licences.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { buildTypes } from './library-types.js';
import { bundledLicences } from './licences.js';

const dist = process.argv[2] ?? 'dist';
const outdir = `${dist}/library`;
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

// Built together, the entries share their classes, such as `Failure`.
const entries = {
  index: 'src/index.ts',
  testing: 'src/testing/index.ts',
  postgres: 'src/postgres.ts',
};

rmSync(outdir, { recursive: true, force: true });

await build({
  entryPoints: entries,
  outdir,
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  // An embedder's own copies of zod and the rest are shared, not doubled.
  packages: 'external',
  // Of this one, a single small module is used, so users need not install it.
  alias: { '@anthropic-ai/sandbox-runtime': './node_modules/@anthropic-ai/sandbox-runtime' },
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  define: { BERTH_VERSION: JSON.stringify(version) },
  logLevel: 'warning',
});

const [licences] = await Promise.all([bundledLicences(), buildTypes(entries, outdir)]);

// Each is looked for beside the code that starts it.
for (const name of ['decoder.mjs', 'connector.mjs']) {
  copyFileSync(`${dist}/${name}`, `${outdir}/chunks/${name}`);
}

// The command around it is CommonJS.
writeFileSync(`${outdir}/package.json`, '{ "type": "module" }\n');
writeFileSync(`${dist}/THIRD-PARTY-LICENSES.txt`, licences);
