import { realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { describe, test } from '@jest/globals';
import { AcpTerminal } from '../../src/adapters/acp/acp-terminal.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { LocalTerminal } from '../../src/adapters/local/terminal/local-terminal.js';
import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import type { TerminalPort } from '../../src/ports/terminal.js';
import { CONTRACT_COMMANDS, terminalContract } from '../../src/testing/terminal.js';
import { realTerminals, shellWords, TerminalEditor } from '../support/terminal-editor.js';

const cwd = realpathSync(tmpdir());
const options = { clock: new SystemClock(), limits: DEFAULT_LIMITS };
const variables = { forCommands: async () => ({ PATH: process.env.PATH }) };

const overAcp = (habits?: Parameters<typeof realTerminals>[0]) =>
  new AcpTerminal(new TerminalEditor(realTerminals(habits)).client, 'session', options);

const adapters: Record<string, () => TerminalPort & { dispose?(): Promise<void> }> = {
  'in memory': () =>
    new MemoryTerminal()
      .on(CONTRACT_COMMANDS.succeeds, { output: 'A B\n$X\n' })
      .on(CONTRACT_COMMANDS.fails, { output: 'out\nerror\nagain\n', code: 7 })
      .on(CONTRACT_COMMANDS.printsFolder, { output: `${cwd}\n` })
      .on(CONTRACT_COMMANDS.neverEnds, (command) => command.print('ready\n')),
  local: () => new LocalTerminal({ ...options, variables }),
  'in an editor that spawns directly': () => overAcp(),
  'in an editor that wraps it in a shell': () =>
    overAcp({ wrap: (words) => ['/bin/sh', '-c', `(${shellWords(words)}) </dev/null`] }),
};

describe.each(Object.entries(adapters))('a terminal %s', (_name, open) => {
  test.each(terminalContract)('$name', async ({ run }) => {
    const terminal = open();

    await run({ terminal, cwd }).finally(() => terminal.dispose?.());
  });
});
