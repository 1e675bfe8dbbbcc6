import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { LoginPath } from '../../../../src/adapters/local/terminal/login-path.js';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';

let home: string;

beforeEach(() => void (home = mkdtempSync(join(tmpdir(), 'berth-login-'))));
afterEach(() => rmSync(home, { recursive: true }));

/** A shell that runs these start-up lines, then the command that it is given last. */
function shellWith(startUp: string, PATH = '/usr/bin:/bin') {
  const SHELL = join(home, 'shell');
  const script = `#!/bin/sh\n${startUp}\nfor last; do :; done; eval "$last"; echo Goodbye\n`;
  writeFileSync(SHELL, script, { mode: 0o755 });

  return { SHELL, PATH, HOME: home };
}

test("both of Bash's start-up files count, whatever they print", async () => {
  writeFileSync(join(home, '.bashrc'), 'printf "Welcome: /x"; PATH=$HOME/tools:$PATH');
  writeFileSync(join(home, '.bash_profile'), 'echo Hello; PATH=$PATH:$HOME/bin');
  const environment = { SHELL: '/bin/bash', PATH: '/usr/bin:/bin', HOME: home };

  const { PATH } = await new LoginPath(environment, new FakeClock(), DEFAULT_LIMITS).environment();

  expect(PATH?.split(':')).toEqual(
    expect.arrayContaining([`${home}/tools`, `${home}/bin`, '/bin']),
  );
  expect(PATH).not.toContain('Welcome');
});

test.each([
  ["a bare PATH takes the shell's order", '/usr/bin:/bin', '/tools:/bin:/usr/bin'],
  ['a chosen PATH keeps its lead', '/venv/bin:/bin', '/venv/bin:/bin:/tools'],
])('%s, and nothing else is taken over', async (_name, own, expected) => {
  const environment = shellWith('export PATH=/tools:.::/bin OPENAI_API_KEY=key', own);

  expect(await new LoginPath(environment, new FakeClock(), DEFAULT_LIMITS).environment()).toEqual({
    ...environment,
    PATH: expected,
  });
});

test('a window title that quotes half of the question costs no folder', async () => {
  const environment = shellWith(`PATH=/tools:/bin; printf '\\033]0;echo "<berth-path>...\\007'`);

  const { PATH } = await new LoginPath(environment, new FakeClock(), DEFAULT_LIMITS).environment();

  expect(PATH).toBe('/tools:/bin:/usr/bin');
});

test('the shell is asked once, and only when needed', async () => {
  const loginPath = new LoginPath(
    shellWith('echo run >>"$HOME/runs"'),
    new FakeClock(),
    DEFAULT_LIMITS,
  );
  expect(existsSync(join(home, 'runs'))).toBe(false);

  await Promise.all([loginPath.environment(), loginPath.environment()]);
  await loginPath.environment();

  expect(readFileSync(join(home, 'runs'), 'utf8')).toBe('run\n');
});

test('a shell that hangs is given up on', async () => {
  const clock = new FakeClock();
  const environment = shellWith('sleep 600');

  const reading = new LoginPath(environment, clock, DEFAULT_LIMITS).environment();
  while (clock.pendingTimers === 0) await delay(5);
  await clock.advance(3000);

  expect(await reading).toEqual(environment);
});

test('a shell that fails or is missing leaves the environment as it is', async () => {
  for (const environment of [shellWith('exit 1'), { SHELL: join(home, 'none'), PATH: '/bin' }]) {
    expect(await new LoginPath(environment, new FakeClock(), DEFAULT_LIMITS).environment()).toEqual(
      environment,
    );
  }
});
