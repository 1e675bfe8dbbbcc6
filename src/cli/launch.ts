#!/usr/bin/env node

import { loadProgram } from './load-program.js';

/** Replaced by the build. */
declare const BERTH_VERSION: string;

const args = process.argv.slice(2);

if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) {
  process.stdout.write(`${BERTH_VERSION}\n`);
} else {
  void loadProgram(import.meta.dirname).main(args, BERTH_VERSION);
}
