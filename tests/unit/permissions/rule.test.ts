import { expect, test } from '@jest/globals';
import { namesTool, parseRule, restrictsTool } from '../../../src/domain/permissions/rule.js';
import { validNames } from '../../../src/domain/tools/mcp/tool-schema.js';

test.each([
  ['mcp__db__*', undefined],
  ['run_command(*)', undefined],
  [' run_command( npm  test ) ', { type: 'command', words: ['npm', 'test'] }],
  ['run_command(npm run test:*)', { type: 'command', words: ['npm', 'run', 'test'] }],
  [
    `run_command(git commit -m "a; b")`,
    { type: 'command', words: ['git', 'commit', '-m', 'a; b'] },
  ],
  ['read_file(app/(auth)/**)', { type: 'path', glob: 'app/(auth)/**' }],
  [
    'fetch_url(*.Bücher.example.:8080)',
    { type: 'host', host: '*.xn--bcher-kva.example', port: '8080' },
  ],
])('reads %s', (text, pattern) => {
  expect(parseRule(text).pattern).toEqual(pattern);
});

test.each([
  ['', 'tool or tool(pattern)'],
  ['run_command(npm test', 'tool or tool(pattern)'],
  ['Bash(npm test)', 'take a pattern'],
  ['read_file()', 'empty'],
  ['read_file(!src)', 'negated'],
  ['read_file({a,b)', 'not closed'],
  ['run_command(a && b)', 'single command'],
  ['run_command(echo "a)', 'not closed'],
  ['run_command(git pu*)', 'whole words'],
  ['fetch_url(https://example.com)', 'not a URL'],
])('refuses %j, naming the rule and its mistake', (text, mistake) => {
  expect(() => parseRule(text)).toThrow(mistake);
  expect(() => parseRule(text)).toThrow(JSON.stringify(text));
});

test('refuses a glob that is too long to be compiled', () => {
  expect(() => parseRule(`read_file(${'a*'.repeat(40_000)})`)).toThrow('at most 4096');
});

test.each(['mcp__aws.db', 'mcp__aws.db__*', 'mcp__aws.db__.*', 'mcp__aws.db__rows.drop'])(
  'the rule %s is about a tool whose name had to be changed',
  (text) => {
    const names = ['mcp__aws_db__rows_drop', 'mcp__aws_db2__rows_drop'];

    expect(names.map((name) => namesTool(parseRule(text), name))).toEqual([true, false]);
  },
);

test('a rule restricts a tool by the name that was cut, and spares the others', () => {
  const whole = ['a', 'b'].map((start) => `mcp__db__${start}${'x'.repeat(70)}`);
  const names = [...validNames(whole, (name) => name).keys()];

  expect(names.map((name) => restrictsTool(parseRule(whole[0]!), name))).toEqual([true, false]);
});
