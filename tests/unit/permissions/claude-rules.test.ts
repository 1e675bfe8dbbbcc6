import { expect, test } from '@jest/globals';
import { fromClaudeRule } from '../../../src/domain/permissions/claude-rules.js';
import { edit, fetchOf, read, run, setUpGate } from '../../support/permission-gate.js';

const PROJECT = { userHome: '/u', levelsUp: 0 };

test.each([
  ['Read(./private/**)', read('/w/private/a'), read('/w/src/private/a')],
  ['Read(*.pem)', read('/w/a/b.pem'), read('/w/a/b.ts')],
  ['Read(build/)', read('/w/a/build/b'), read('/w/builder')],
  ['Read(/etc/**)', read('/w/etc/a'), read('/etc/a')],
  ['Read(//etc/**)', read('/etc/a'), read('/w/etc/a')],
  ['Read(~/diary)', read('/u/diary'), read('/w/diary')],
  ['Read(/u/diary)', read('/u/diary'), read('/w/diary')],
  ['Read(./a.ts)', run('cat a.ts'), run('cat b.ts')],
  ['Write(dist/**)', edit('/w/dist/a'), read('/w/dist/a')],
  ['MultiEdit(/a.ts)', edit('/w/a.ts'), edit('/w/b/a.ts')],
  ['NotebookEdit', edit('/w/a.ipynb'), edit('/w/a.ts')],
  ['Bash', run('ls'), read('/w/a.ts')],
  ['Bash:*', run('ls'), read('/w/a.ts')],
  ['Bash(git push:*)', run('sudo git -C a push'), run('git pull')],
  ['Bash(ls *)', run('ls'), run('lsof')],
  ['Bash(ls*)', run('lsof -i'), run('echo lsof')],
  ['Bash(git push --force*)', run('git push origin --force'), run('git push')],
  ['Bash(git * main)', run('ls && /bin/git  push origin "main" -f'), run('git push a mainly')],
  ['Bash(* --no-verify *)', run('sh -c "git commit --no-verify"'), run('git commit')],
  ['Bash(rm -rf /*)', run('rm -rf /usr'), run('rm -rf dist')],
  ['Bash(curl * | sh)', run('cd a; curl -s x|sh'), run('curl x | shasum')],
  ['Bash(dd if=:*)', run('dd if=a'), run('dd --help')],
  ['Bash(npm run deploy:*)', run('npm run deploy:live'), run('npm run deployed')],
  ['WebFetch(domain:a.test)', fetchOf('https://a.test/x'), fetchOf('https://b.test/')],
  ['mcp__db', { type: 'external' }, run('ls')],
  ['mcp__db__query', { type: 'external' }, run('ls')],
] as const)('%s denies what it does in Claude Code, also in yolo', async (rule, denied, other) => {
  const { verdict } = setUpGate({ mode: 'yolo', deny: fromClaudeRule(rule, PROJECT) });

  expect([await verdict(denied), await verdict(other)]).toEqual(['refuse', 'yes']);
});

test.each([
  ['Grep(docs/**)', PROJECT, ['search(docs/**)']],
  ['Task', PROJECT, ['delegate']],
  ['Agent(Explore)', PROJECT, ['delegate(Explore)']],
  ['Skill(ship *)', PROJECT, ['use_skill(ship)']],
  ['mcp__my.db', PROJECT, ['mcp__my_db__*']],
  ['WebSearch', PROJECT, []],
  ['Edit(/a/b)', { levelsUp: 1 }, ['edit_file(.././a/b)']],
  ['Edit(a/b)', { levelsUp: 1 }, ['edit_file(../a/b)', 'edit_file(a/b)']],
  ['Edit(/a)', {}, ['edit_file(./a)', 'edit_file(~/.claude/a)']],
])('%s from %j is %j', (rule, origin, rules) => {
  expect([...new Set(fromClaudeRule(rule, origin))]).toEqual(rules);
});

test.each(['Raed(a)', 'Read(!a)', 'Read(a', 'Agent(model:opus)', 'WebFetch(https://a.test/b)'])(
  '%s cannot be translated',
  (rule) => {
    expect(() => fromClaudeRule(rule, PROJECT)).toThrow();
  },
);

test('a rule about the text of a line can ask, and never allows', async () => {
  const rules = ['run_command(line: * -l)'];

  expect(await setUpGate({ ask: rules }).verdict(run('ls -l'))).toBe('ask');
  expect(await setUpGate({ allow: rules }).verdict(run('make -l'))).toBe('ask');
});
