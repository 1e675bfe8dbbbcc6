import { expect, test } from '@jest/globals';
import { parseRule } from '../../../src/domain/permissions/rule.js';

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
