import { enlargeThreadPool } from '../composition/own-places.js';
import type { Invocation } from '../composition/run-bundle.js';
import { withoutAcpOptions } from './editor-arguments.js';

/** Decides only what to load: editors wait for whatever is imported here. */
export async function main(invocation: Invocation): Promise<void> {
  const { args, version } = invocation;
  const { words, protocol } = withoutAcpOptions(args);
  const isBare = words.length === 0;

  enlargeThreadPool();

  if (isBare ? !process.stdin.isTTY : words.length === 1 && words[0] === 'acp') {
    const { serveStdio } = await import('./serve-stdio.js');

    await serveStdio(invocation, protocol);
  } else {
    const { runProgram } = await import('./program.js');

    process.exitCode = await runProgram(isBare ? ['chat', ...args] : args, version);
  }
}
