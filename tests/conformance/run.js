// Runs the client scenarios of MCP's conformance suite, one at a time, against the built Berth.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { build } from 'esbuild';

const [suite, ...chosen] = process.argv.slice(2);
if (!suite) throw new Error('Give the path of the `conformance` program.');

const folder = mkdtempSync(join(tmpdir(), 'berth-conformance-'));
const client = join(folder, 'client.mjs');

process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

/** The test support's ties to Jest, which nothing here calls. */
const withoutJest = {
  name: 'without-jest',
  setup: ({ onResolve }) =>
    onResolve({ filter: /^@jest\/|wire-schema/ }, () => ({ external: true, sideEffects: false })),
};

await build({
  entryPoints: ['tests/conformance/client.ts'],
  outfile: client,
  bundle: true,
  format: 'esm',
  platform: 'node',
  plugins: [withoutJest],
});

const run = (...args) => spawnSync(process.execPath, [suite, ...args], { encoding: 'utf8' });

/** Drafts and extensions have no date. */
function releasedScenarios() {
  const { stdout } = run('list', '--client');

  return [...stdout.matchAll(/- (\S+) \[\d{4}-/g)].map(([, name]) => name);
}

const scenarios = chosen.length > 0 ? chosen : releasedScenarios();
let passed = 0;

for (const scenario of scenarios) {
  const command = `${process.env.BERTH_TEST_NODE ?? process.execPath} ${client}`;
  const { status, stdout, stderr } = run('client', '--scenario', scenario, '--command', command);

  console.log(
    `${status === 0 ? 'pass' : 'FAIL'}  ${scenario}  ${/Passed: .*/.exec(stdout + stderr) ?? ''}`,
  );

  if (status === 0) passed += 1;
  else console.log(stdout + stderr);
}

console.log(`${passed} of ${scenarios.length} scenarios pass.`);
process.exitCode = passed > 0 && passed === scenarios.length ? 0 : 1;
