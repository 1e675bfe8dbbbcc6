import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Bundled CommonJS packages still require Node's own modules. */
const REQUIRE = "const require = (await import('node:module')).createRequire(import.meta.url);";

/** These packages find their binaries by their own place, so they cannot move into the bundle. */
const nativeInPlace = {
  name: 'native-in-place',
  setup(bundler) {
    bundler.onResolve({ filter: /^(@vscode\/ripgrep|fs-native-extensions)$/ }, ({ path }) => ({
      path: import.meta.resolve(path),
      external: true,
    }));
  },
};

/** Runs a TypeScript program of the repository on plain Node. */
export async function runBundled(entry) {
  const folder = mkdtempSync(join(tmpdir(), 'berth-bundle-'));
  const outfile = join(folder, 'program.mjs');

  try {
    await build({
      entryPoints: [fileURLToPath(new URL(`../${entry}`, import.meta.url))],
      outfile,
      // In one file no `import()` waits for the disk, so a seed always takes the same course.
      bundle: true,
      format: 'esm',
      platform: 'node',
      mainFields: ['module', 'main'],
      // Else a package that is imported both lazily and at once may be used before it has loaded.
      ignoreAnnotations: true,
      banner: { js: REQUIRE },
      plugins: [nativeInPlace],
      logLevel: 'warning',
    });

    await import(pathToFileURL(outfile).href);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
