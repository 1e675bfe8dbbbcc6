import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { AcpTerminal } from '../../../src/adapters/acp/acp-terminal.js';
import { SystemClock } from '../../../src/adapters/local/system-clock.js';
import { DEFAULT_LIMITS } from '../../../src/domain/base/limits.js';
import { GIT_BASH } from '../../../src/domain/tools/terminal/shell.js';
import { runCommand } from '../../support/command-tools.js';
import { realTerminals, shellWords, TerminalEditor } from '../../support/terminal-editor.js';

let folder: string;

beforeEach(() => void (folder = realpathSync(mkdtempSync(join(tmpdir(), 'berth-script-')))));
afterEach(() => rmSync(folder, { recursive: true }));

function editorWith(habits: Parameters<typeof realTerminals>[0], passedVariables: string[] = []) {
  const terminal = new AcpTerminal(new TerminalEditor(realTerminals(habits)).client, 'session', {
    clock: new SystemClock(),
    limits: DEFAULT_LIMITS,
  });
  const keyVariables = ['LOCAL_KEY', 'not; a name'];

  return {
    start: (request, signal) =>
      terminal.start({ ...request, keyVariables, passedVariables }, signal),
  };
}

test('a missing folder runs nothing, even in an editor that ignores it', async () => {
  const result = await runCommand(editorWith({ cwd: folder }), 'touch ran', join(folder, 'gone'));

  expect(result.code).not.toBe(0);
  expect(result.output).toContain('gone');
  expect(readdirSync(folder)).toEqual([]);
});

test('odd folders and heredocs stay literal', async () => {
  const cwd = join(folder, `it's $(a) "b"`);
  mkdirSync(cwd);

  const { output } = await runCommand(editorWith({}), "pwd; cat <<'END'\n$1 `x`\nEND", cwd);

  expect(output).toBe(`${cwd}\n$1 \`x\`\n`);
});

test("provider keys in the editor's own environment are withheld", async () => {
  const environment = { OPENAI_API_KEY: 'a', LOCAL_KEY: 'b', OTHER: 'c' };
  const command = 'echo "[$OPENAI_API_KEY][$LOCAL_KEY][$OTHER]"';

  expect((await runCommand(editorWith({ environment }), command, folder)).output).toBe('[][][c]\n');
});

test('those that commandEnv names are left to it', async () => {
  const editor = editorWith({ environment: { OPENAI_API_KEY: 'a', LOCAL_KEY: 'b' } }, [
    'OPENAI_API_KEY',
  ]);

  expect((await runCommand(editor, 'echo "[$OPENAI_API_KEY][$LOCAL_KEY]"', folder)).output).toBe(
    '[a][]\n',
  );
});

const hasScript = spawnSync('script', ['--version']).status === 0;

(hasScript ? test : test.skip)('on a real terminal, no pager, editor or prompt waits', async () => {
  const terminal = editorWith({
    environment: { TERM: 'xterm', HOME: folder },
    wrap: (words) => ['script', '-qec', shellWords(words), '/dev/null'],
  });

  const command = `
    test -t 1 || exit 9
    git init -q && git config user.name A && git config user.email a@a.test
    git config core.pager 'sleep 600' && git config core.editor 'sleep 600 #'
    git commit -q --allow-empty -m first && git log --format=%s
    git commit --allow-empty; cat; read -r answer </dev/tty
    seq 500 | less | tail -n 1; seq 300 | less
    echo finished`;

  expect((await runCommand(terminal, command, folder)).output).toMatch(
    /first[^]*Abort[^]*finished/,
  );
});

test('Bash by way of Git keeps the folder, the arguments and the exit code', () => {
  const cwd = join(folder, 'sub');
  const env = { PATH: process.env.PATH };
  mkdirSync(cwd);
  execFileSync('git', ['init', '-q'], { cwd: folder, env });

  const args = [...GIT_BASH.args, '-c', `pwd; echo '$a "b"'; exit 7`];
  const { stdout, status } = spawnSync(GIT_BASH.file, args, { cwd, env, encoding: 'utf8' });

  expect([stdout, status]).toEqual([`${cwd}\n$a "b"\n`, 7]);
});
