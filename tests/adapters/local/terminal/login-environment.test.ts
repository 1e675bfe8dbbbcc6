import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { assemble } from '../../../../src/adapters/local/config/assemble.js';
import { parseUserFile } from '../../../../src/adapters/local/config/parse-files.js';
import {
  LoginEnvironment,
  LoginShell,
} from '../../../../src/adapters/local/terminal/login-environment.js';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import type { Environment } from '../../../../src/ports/configuration.js';

const KEY = 'sk-made-up-0123456789';

let home: string;
let masked: string[];

beforeEach(() => {
  home = mkdtempSync(join(tmpdir(), 'berth-login-'));
  masked = [];
});
afterEach(() => rmSync(home, { recursive: true }));

/** A shell that runs these start-up lines, then the command that it is given last. */
function shellWith(startUp: string, PATH = '/usr/bin:/bin') {
  const SHELL = join(home, 'shell');
  const script = `#!/bin/sh\n${startUp}\nfor last; do :; done; eval "$last"; echo Goodbye\n`;
  writeFileSync(SHELL, script, { mode: 0o755 });

  return { SHELL, PATH, HOME: home };
}

function loginOf(environment: Environment, file = {}, clock = new FakeClock()) {
  const user = parseUserFile(join(home, 'config.json'), JSON.stringify(file));
  const configuration = assemble({ environment, storedKeys: new Map(), user });

  return new LoginEnvironment({
    shell: new LoginShell(configuration, clock),
    configuration,
    environment,
    mask: (secrets) => masked.push(...secrets),
  });
}

test("both of Bash's start-up files count, whatever they print", async () => {
  writeFileSync(
    join(home, '.bashrc'),
    'printf "Welcome=/x"; PATH=$HOME/tools:$PATH; export FROM_RC=1; f() { :; }; export -f f',
  );
  writeFileSync(join(home, '.profile'), 'echo Hello; PATH=$PATH:$HOME/bin; export FROM_PROFILE=2');

  const found = await loginOf({ SHELL: '/bin/bash', PATH: '/usr/bin:/bin', HOME: home }).all();

  expect(found.PATH?.split(':')).toEqual(
    expect.arrayContaining([`${home}/tools`, `${home}/bin`, '/bin']),
  );
  expect(found).toMatchObject({ FROM_RC: '1', FROM_PROFILE: '2' });
  expect(JSON.stringify(found)).not.toMatch(/Welcome|BASH_FUNC/);
});

test.each([
  ["a bare PATH takes the shell's order", '/usr/bin:/bin', '/tools:/bin:/usr/bin'],
  ['a chosen PATH keeps its lead', '/venv/bin:/bin', '/venv/bin:/bin:/tools'],
])('%s', async (_name, own, expected) => {
  const { PATH } = await loginOf(shellWith('export PATH=/tools:.::/bin', own)).forCommands();

  expect(PATH).toBe(expected);
});

test("exports arrive whole where Berth has none, and the shell's own stay behind", async () => {
  const exports = `NOTE='a=1\nB=2 é' MINE=theirs EMPTY=theirs PS1=x SHLVL=9 BASH_ENV=/x CDPATH=/ GPG_TTY=x`;
  const environment = { ...shellWith(`export ${exports}`), MINE: 'mine', EMPTY: '' };

  expect(await loginOf(environment).forCommands()).toEqual({ ...environment, NOTE: 'a=1\nB=2 é' });
});

test("MCP servers get the shell's PATH and exports too", async () => {
  const found = await loginOf(shellWith('export PATH=/tools:/bin NOTE=a')).forPrograms();

  expect(found).toMatchObject({ PATH: '/tools:/bin:/usr/bin', NOTE: 'a' });
});

test('provider keys among them are withheld and masked, under any name', async () => {
  const login = loginOf(
    shellWith(`export OPENAI_API_KEY=${KEY} COPY="Bearer ${KEY}" LOCAL=${KEY}-2`),
    { providers: { local: { baseUrl: 'http://127.0.0.1:1/v1', apiKeyEnv: 'LOCAL' } } },
  );

  expect(JSON.stringify([await login.forCommands(), await login.forPrograms()])).not.toContain(KEY);
  expect((await login.withheld()).toSorted()).toEqual(['COPY', 'LOCAL', 'OPENAI_API_KEY']);
  expect((await login.all()).OPENAI_API_KEY).toBe(KEY);
  expect(masked).toEqual([KEY, `${KEY}-2`]);
});

test('other secrets are passed and masked, also where Berth has another value', async () => {
  const startUp = 'export GITHUB_TOKEN=theirs-1234 DB=postgres://me:pass-5678@db/x';
  const found = await loginOf({ ...shellWith(startUp), GITHUB_TOKEN: 'mine' }).forCommands();

  expect(found).toMatchObject({ GITHUB_TOKEN: 'mine', DB: 'postgres://me:pass-5678@db/x' });
  expect(masked.toSorted()).toEqual(['pass-5678', 'theirs-1234']);
});

test("commandEnv passes Berth's and the shell's keys to commands, and to nothing else", async () => {
  const environment = {
    ...shellWith(`export OPENAI_API_KEY=${KEY}-1 GEMINI_API_KEY=${KEY}-2`),
    ANTHROPIC_API_KEY: `${KEY}-3`,
  };
  const login = loginOf(environment, { commandEnv: ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY'] });

  expect(await login.forCommands()).toEqual({ ...environment, OPENAI_API_KEY: `${KEY}-1` });
  expect(await login.withheld()).toEqual(['GEMINI_API_KEY']);
  expect(JSON.stringify(await login.forPrograms())).not.toContain(KEY);
  expect(masked).toContain(`${KEY}-1`);
});

test('a window title that quotes the question costs no folder', async () => {
  const environment = shellWith(`PATH=/tools:/bin; printf '\\033]0;%s\\007' "$*"`);

  expect((await loginOf(environment).forCommands()).PATH).toBe('/tools:/bin:/usr/bin');
});

test('the shell is asked once, and only when needed', async () => {
  const login = loginOf(shellWith('echo run >>"$HOME/runs"'));
  expect(existsSync(join(home, 'runs'))).toBe(false);

  await Promise.all([login.forCommands(), login.forPrograms()]);
  await login.withheld();

  expect(readFileSync(join(home, 'runs'), 'utf8')).toBe('run\n');
});

test('a shell that hangs is given up on', async () => {
  const clock = new FakeClock();
  const environment = shellWith('sleep 600');

  const reading = loginOf(environment, {}, clock).forCommands();
  while (clock.pendingTimers === 0) await delay(5);
  await clock.advance(3000);

  expect(await reading).toEqual(environment);
});

test('a shell that fails or is missing leaves the environment as it is', async () => {
  for (const environment of [shellWith('exit 1'), { SHELL: join(home, 'none'), PATH: '/bin' }]) {
    expect(await loginOf(environment).forCommands()).toEqual(environment);
  }
});
