#!/usr/bin/env node

/** Both are replaced by the build. */
declare const BERTH_VERSION: string;
declare const BERTH_BUILD_ID: string;

const args = process.argv.slice(2);

if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) {
  process.stdout.write(`${BERTH_VERSION}\n`);
} else {
  void import('../composition/run-bundle.js').then(({ runBundle }) =>
    runBundle(import.meta.dirname, BERTH_BUILD_ID, { args, version: BERTH_VERSION }),
  );
}

export {};
