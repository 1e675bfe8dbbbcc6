import { inspect, parseArgs } from 'node:util';
import fc from 'fast-check';
import { ACP_TARGETS } from './targets/acp.js';
import { CLIENT_TARGETS } from './targets/client.js';
import { CONFIGURATION_TARGETS } from './targets/configuration.js';
import { DOCUMENT_TARGETS } from './targets/documents.js';
import { FORM_TARGET } from './targets/forms.js';
import { HOST_TARGETS } from './targets/host.js';
import { MCP_TARGETS } from './targets/mcp.js';
import { PERMISSION_TARGETS } from './targets/permissions.js';
import { PROGRAM_TARGETS } from './targets/programs.js';
import { PROVIDER_TARGETS } from './targets/providers.js';
import { SESSION_TARGETS } from './targets/sessions.js';
import { STORED_FILE_TARGETS } from './targets/stored-files.js';
import { TEXT_TARGETS } from './targets/texts.js';
import { TOOL_TARGETS } from './targets/tools.js';

const USAGE = 'Usage: npm run fuzz -- [--runs N] [--seed N] [--only NAME] [--no-floods]';

/** Nothing here waits for a network or a timer, so an input that takes this long is hanging. */
const HANG_MS = 60_000;

const REPORT_CHARACTERS = 1500;

const TARGETS = [
  ...SESSION_TARGETS,
  ...ACP_TARGETS,
  ...HOST_TARGETS,
  ...PROVIDER_TARGETS,
  ...MCP_TARGETS,
  ...TOOL_TARGETS,
  ...PERMISSION_TARGETS,
  ...CONFIGURATION_TARGETS,
  ...STORED_FILE_TARGETS,
  ...DOCUMENT_TARGETS,
  ...TEXT_TARGETS,
  ...PROGRAM_TARGETS,
  ...CLIENT_TARGETS,
  FORM_TARGET,
];

function readOptions() {
  const { values } = parseArgs({
    options: {
      runs: { type: 'string', default: '2000' },
      seed: { type: 'string', default: '1' },
      only: { type: 'string', default: '' },
      'no-floods': { type: 'boolean', default: false },
    },
  });

  const targets = TARGETS.filter(
    ({ name, isFlood }) => name.includes(values.only) && !(isFlood && values['no-floods']),
  );

  if (targets.length === 0) throw new Error(`No target has "${values.only}" in its name.`);
  if (!/^[1-9]\d{0,8}$/.test(values.runs) || !/^\d{1,9}$/.test(values.seed)) {
    throw new Error('--runs and --seed take whole numbers, and --runs at least 1.');
  }

  return { targets, runs: Number(values.runs), seed: Number(values.seed) };
}

async function main({ targets, runs, seed }: ReturnType<typeof readOptions>) {
  let inputs = 0;
  let failed = 0;

  for (const { name, share, isFlood, check } of targets) {
    const numRuns = Math.ceil(runs * share);
    const result = await check({ seed, numRuns, timeout: HANG_MS, endOnFailure: isFlood });

    inputs += result.numRuns;
    console.log(`${name}: ${result.numRuns}${result.failed ? ', FAILED' : ''}`);
    if (!result.failed) continue;

    failed += 1;
    console.log(fc.stringify(result.counterexample).slice(0, REPORT_CHARACTERS));
    console.log(inspect(result.errorInstance).slice(0, REPORT_CHARACTERS));
  }

  console.log(`${targets.length} targets, ${inputs} inputs, ${failed} failed`);

  return failed;
}

let options;

try {
  options = readOptions();
} catch (error) {
  console.error(`${(error as Error).message}\n${USAGE}`);
}

process.exitCode = options ? Math.min(1, await main(options)) : 2;
