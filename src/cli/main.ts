#!/usr/bin/env node

// The entry point decides only what to load: editors wait for whatever is imported here.

/** Replaced by the build. */
declare const BERTH_VERSION: string;

const args = process.argv.slice(2);
const words = args.filter((arg) => arg !== '--shared');
const isBare = words.length === 0;

if (args.length === 1 && (args[0] === '--version' || args[0] === '-V')) {
  process.stdout.write(`${BERTH_VERSION}\n`);
} else if (isBare ? !process.stdin.isTTY : words.length === 1 && words[0] === 'acp') {
  const { serveStdio } = await import('./serve-stdio.js');

  await serveStdio(BERTH_VERSION, args.includes('--shared'));
} else {
  const { runProgram } = await import('./program.js');

  process.exitCode = await runProgram(isBare ? ['chat', ...args] : args, BERTH_VERSION);
}

export {};
