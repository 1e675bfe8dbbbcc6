import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { SystemClock } from '../../../../src/adapters/local/system-clock.js';
import {
  LocalPrograms,
  LocalTerminal,
} from '../../../../src/adapters/local/terminal/local-terminal.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { runCommand } from '../../../support/command-tools.js';
import { scratchFolders } from '../../../support/scratch-folder.js';

// Loaded now, so that its libraries still see the true platform.
import '../../../../src/adapters/local/terminal/local-processes.js';

const newFolder = scratchFolders();
const { platform } = process;

beforeEach(() => void Object.defineProperty(process, 'platform', { value: 'win32' }));
afterEach(() => void Object.defineProperty(process, 'platform', { value: platform }));

function folderWithGit(says: string): string {
  const folder = newFolder();

  writeFileSync(join(folder, 'git.exe'), `#!/bin/sh\necho ${says}\n`, { mode: 0o755 });

  return folder;
}

function optionsWith(PATH: string) {
  const variables = { forCommands: async () => ({ PATH }), forPrograms: async () => ({ PATH }) };

  return { variables, clock: new SystemClock(), limits: DEFAULT_LIMITS };
}

test("without Git, a command says what to install, and the project's git.exe does not count", async () => {
  const terminal = new LocalTerminal(optionsWith(`.;;${newFolder()}`));

  await expect(runCommand(terminal, 'ls', folderWithGit('project'))).rejects.toThrow(
    /^On Windows, commands run in Git Bash.*Install Git for Windows/,
  );
});

test('without Git, so does the command that fetches a key', async () => {
  const programs = new LocalPrograms(newFolder(), optionsWith(''));
  const request = { command: 'git', args: [], env: {}, onOutput() {}, onErrorOutput() {} };

  await expect(programs.start(request, new AbortController().signal)).rejects.toThrow(
    'Install Git for Windows',
  );
});

test('a command runs by the Git on the PATH, also from a quoted entry', async () => {
  const terminal = new LocalTerminal(optionsWith(`${newFolder()};"${folderWithGit('installed')}"`));
  const { output } = await runCommand(terminal, 'ls', folderWithGit('project'));

  Object.defineProperty(process, 'platform', { value: platform });
  await terminal.dispose();

  expect(output).toBe('installed\n');
});
