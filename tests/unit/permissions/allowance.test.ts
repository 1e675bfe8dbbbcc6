import { expect, test } from '@jest/globals';
import type { Access } from '../../../src/domain/permissions/access.js';
import { edit, fetchOf, setUpGate, read, run } from '../../support/permission-gate.js';

async function allowanceFor(access: Access, setup: Parameters<typeof setUpGate>[0] = {}) {
  const { verdict, requests } = setUpGate(setup);
  await verdict(access);

  return requests[0].allowance;
}

test.each<[Access, string[]]>([
  [edit('/w/src/a b.ts'), ['edit_file(src/a b.ts)']],
  [edit('/w/app/(shop)/[id]/*.ts'), ['edit_file(app/(shop)/\\[id\\]/\\*.ts)']],
  [edit('/w/a[.ts'), ['edit_file(a?.ts)']],
  [edit('/w/~/!a'), ['edit_file(./~/!a)']],
  [edit('/w/line\nbreak '), ['edit_file(line?break?)']],
  [edit('/outside/b.ts'), ['edit_file(/outside/b.ts)']],
  [read('/outside/b.ts'), ['read_file(/outside/b.ts)']],
  [fetchOf('https://a.test:8443/x'), ['fetch_url(a.test:8443)']],
  [{ type: 'external' }, ['mcp__db__query']],
  [run('npm test -- a.js'), ['run_command(npm test -- a.js)']],
  [
    run('touch a && make | tee b'),
    ['run_command(touch a)', 'run_command(make)', 'run_command(tee b)'],
  ],
  [run(`git commit -m 'a "b" (c)'`), [`run_command(git commit -m "a "'"'"b"'"'" (c)")`]],
  [run('rm *.log'), ['run_command(rm)']],
  [run('make > log'), ['run_command']],
])('a request for %j names rules that allow it', async (access, rules) => {
  expect(await allowanceFor(access)).toEqual({ rules });
  expect(await setUpGate({ workspace: { allow: rules } }).verdict(access)).toBe('yes');
});

test('no rule is named for a command that is allowed already', async () => {
  expect(await allowanceFor(run('make && touch a'), { allow: ['run_command(make)'] })).toEqual({
    rules: ['run_command(touch a)'],
  });
});

test('a mode is named where no rule helps', async () => {
  expect(await allowanceFor(edit('/w/.git/config'))).toEqual({ mode: 'yolo' });
});

test('nothing is named where nothing helps', async () => {
  expect(await allowanceFor(run('$TOOL'), { deny: ['run_command(rm)'] })).toBeUndefined();
  expect(await allowanceFor(run('make'), { policy: () => 'ask' })).toBeUndefined();
});

test("a client's allow rule beats neither a deny rule nor plan mode", async () => {
  const workspace = { allow: ['run_command'] };

  expect(await setUpGate({ workspace, deny: ['run_command(rm)'] }).verdict(run('rm a'))).toBe(
    'refuse',
  );
  expect(await setUpGate({ workspace, mode: 'plan' }).verdict(run('rm a'))).toBe('refuse');
});
