import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

const folder = mkdtempSync(join(tmpdir(), 'berth-simulation-'));
const outfile = join(folder, 'simulation.mjs');

try {
  await build({
    entryPoints: [fileURLToPath(new URL('../tests/simulation/main.ts', import.meta.url))],
    outfile,
    // In one file no `import()` waits for the disk, so a seed always takes the same course.
    bundle: true,
    format: 'esm',
    platform: 'node',
    mainFields: ['module', 'main'],
    logLevel: 'warning',
  });

  await import(pathToFileURL(outfile).href);
} finally {
  rmSync(folder, { recursive: true, force: true });
}
