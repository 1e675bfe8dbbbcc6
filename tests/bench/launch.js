// Bundles the benchmark or the soak to a temporary folder, and runs it on plain Node.
import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

/** The test support's ties to Jest, which nothing here calls. */
const withoutJest = {
  name: 'without-jest',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^@jest\/|wire-schema/ }, () => ({ external: true, sideEffects: false })),
};

function chosenFiles(folder, names) {
  const known = readdirSync(folder).map((file) => basename(file, '.ts'));
  const unknown = names.find((name) => !known.includes(name));
  if (unknown) throw new Error(`There is no "${unknown}". Choose from: ${known.join(', ')}.`);

  return (names.length > 0 ? names : known).map((name) => join(folder, `${name}.ts`));
}

async function launch(outdir) {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { scale: { type: 'string', default: '1' } },
  });
  const [folder, ...names] = positionals;
  const files = chosenFiles(folder, names);
  const scale = Number(values.scale);
  if (!(scale > 0)) throw new Error('--scale takes a number above 0.');

  await build({
    entryPoints: ['tests/bench/report.ts', ...files],
    entryNames: '[name]',
    outExtension: { '.js': '.mjs' },
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    plugins: [withoutJest],
    // Bundled CommonJS, such as ws, asks for Node's own modules by `require`.
    banner: {
      js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);",
    },
  });

  const load = (name) => import(pathToFileURL(join(outdir, `${name}.mjs`)));
  const scenarios = files.map((file) => basename(file, '.ts'));

  return (await load('report')).report(scenarios, load, scale);
}

const outdir = mkdtempSync(join(tmpdir(), 'berth-bench-'));

// The trials' folders, some of them huge, go inside it, so that an interrupted run leaves none.
process.env.TMPDIR = outdir;
process.on('exit', () => rmSync(outdir, { recursive: true, force: true, maxRetries: 3 }));
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(130));

try {
  process.exitCode = (await launch(outdir)) ? 0 : 1;
} catch (error) {
  console.error(error.message);
  process.exitCode = 2;
}
