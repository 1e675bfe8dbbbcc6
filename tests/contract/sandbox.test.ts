import { mkdirSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { afterEach, beforeEach, describe, expect, test } from '@jest/globals';
import { LocalSandbox } from '../../src/adapters/local/sandbox/local-sandbox.js';
import { SystemClock } from '../../src/adapters/local/system-clock.js';
import { LocalTerminal } from '../../src/adapters/local/terminal/local-terminal.js';
import { MemoryTerminal } from '../../src/adapters/memory/memory-terminal.js';
import { DEFAULT_LIMITS as limits } from '../../src/domain/base/limits.js';
import type { SandboxPort } from '../../src/ports/sandbox.js';
import type { TerminalPort } from '../../src/ports/terminal.js';
import { CONTRACT_COMMANDS, terminalContract } from '../../src/testing/terminal.js';
import { MemorySandbox } from '../support/memory-sandbox.js';
import { setUpGate } from '../support/permission-gate.js';
import { describeSandbox } from '../support/sandbox.js';

const { signal } = new AbortController();
let root: string;
let cwd: string;

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), 'berth-')));
  cwd = join(root, 'project');
  mkdirSync(cwd);
});

afterEach(() => rmSync(root, { recursive: true, force: true }));

function inMemory(isObstructed: boolean) {
  const sandbox = new MemorySandbox();
  if (isObstructed) sandbox.obstacle = { cause: 'No bwrap.', remedy: 'Install it.' };

  const terminal = new MemoryTerminal()
    .on(CONTRACT_COMMANDS.succeeds, { output: 'A B\n$X\n' })
    .on(CONTRACT_COMMANDS.fails, { output: 'out\nerror\nagain\n', code: 7 })
    .on(CONTRACT_COMMANDS.printsFolder, { output: `${cwd}\n` })
    .on(CONTRACT_COMMANDS.neverEnds, (command) => command.print('ready\n'));

  return { sandbox, terminal };
}

function local(isObstructed: boolean) {
  const clock = new SystemClock();
  const childEnvironment = { PATH: isObstructed ? root : '/usr/bin:/bin' };
  const configuration = { home: join(root, 'berth'), userHome: root, childEnvironment, limits };
  const variables = { forCommands: async () => childEnvironment };

  return {
    sandbox: new LocalSandbox({ configuration, clock, connector: resolve('dist/connector.mjs') }),
    terminal: new LocalTerminal({ variables, clock, limits }),
  };
}

type Open = (isObstructed: boolean) => {
  sandbox: SandboxPort;
  terminal: TerminalPort & { dispose?(): Promise<void> };
};

function contract(open: Open) {
  let opened: ReturnType<Open>;

  async function setUp(isObstructed = false) {
    const { gate, workspace } = setUpGate({ workspace: { cwd, roots: [cwd] } });
    const policy = await gate.sandboxPolicy(workspace, () => false);
    const { sandbox, terminal } = (opened = open(isObstructed));

    const confined: TerminalPort = {
      start: (request, until) =>
        sandbox.start(
          terminal,
          { ...request, policy, mayReach: async () => {}, onSetAside() {} },
          until,
        ),
    };

    const start = () => confined.start({ command: 'true', cwd, onOutput() {} }, signal);

    return { sandbox, terminal, confined, start };
  }

  afterEach(() => Promise.all([opened.terminal.dispose?.(), opened.sandbox.dispose()]));

  test.each(terminalContract)('is a terminal that $name', async ({ run }) => {
    await run({ terminal: (await setUp()).confined, cwd });
  });

  test('has no obstacle where it works, and starts nothing once it is disposed of', async () => {
    const { sandbox, terminal, start } = await setUp();

    expect(await sandbox.obstacleTo(terminal, [cwd], signal)).toBeUndefined();
    await expect(sandbox.obstacleTo(terminal, [cwd], AbortSignal.abort())).rejects.toBeDefined();

    await sandbox.dispose();
    await expect(start()).rejects.toBeDefined();
  });

  test('names its obstacle, and then runs no command', async () => {
    const { sandbox, terminal, start } = await setUp(true);

    expect((await sandbox.obstacleTo(terminal, [cwd], signal))?.cause).toMatch(/bwrap/);
    await expect(start()).rejects.toThrow(/bwrap/);
  });
}

describe('a sandbox in memory', () => contract(inMemory));
describeSandbox('the local sandbox', () => contract(local));
