import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { build } from 'esbuild';

const outdir = process.argv[2] ?? 'dist';
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));

rmSync(outdir, { recursive: true, force: true });

await build({
  entryPoints: { berth: 'src/cli/main.ts' },
  outdir,
  bundle: true,
  // Splitting keeps everything behind an `import()` off the path to the first prompt.
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  mainFields: ['module', 'main'],
  // Both find native binaries relative to their own files.
  external: ['@vscode/ripgrep', 'fs-native-extensions'],
  define: { BERTH_VERSION: JSON.stringify(version) },
  banner: {
    js: "import { createRequire as createBundleRequire } from 'node:module'; const require = createBundleRequire(import.meta.url);",
  },
  logLevel: 'warning',
});

chmodSync(`${outdir}/berth.js`, 0o755);
