import { expect, test } from '@jest/globals';
import { listIn, readFrontMatter } from '../../../../src/domain/tools/skills/front-matter.js';

test.each([
  'description: Use when: it is [late]',
  'Description : Use when: it is [late] # a comment',
  'description: "Use when: it is \\u005blate]"',
  "description: 'Use when:\n  it is [late]'",
  'description: >-\n  Use when:\n\n  it is [late]',
  '# about\nmetadata:\n  description: nested\ntools:\n- a\ndescription:\n  Use when: it is [late]',
  '  name: a\n  description: Use when: it is [late]',
])('reads %j', (matter) => {
  const { fields, body } = readFrontMatter(`\n--- \n${matter}\n---\n\nOne\n---\nTwo\n`);

  expect([fields.get('description'), body]).toEqual(['Use when: it is [late]', 'One\n---\nTwo']);
});

test('a description goes on through examples that are not indented', () => {
  const { fields } = readFrontMatter('---\ndescription: A.\n<example>\nuser: "Go\nmodel: b\n---');

  expect([...fields.values()]).toEqual(['A. <example> user: "Go', 'b']);
});

test("a skill's context is no part of the description before it", () => {
  const { fields } = readFrontMatter('---\ndescription: A.\nContext: B.\ncontext: fork\n---');

  expect(Object.fromEntries(fields)).toEqual({ description: 'A. Context: B.', context: 'fork' });
});

test.each([
  'Read, Bash(git add:*), mcp__a-b',
  'Read Bash(git add:*) mcp__a-b',
  '["Read", \'Bash(git add:*)\',\n  “mcp__a-b”]',
  '\n  - Read # looks\n  # and\n  - "Bash(git add:*)"\n- mcp__a-b',
])('reads the list %j', (list) => {
  const { fields } = readFrontMatter(`---\ntools: ${list}\n---`);

  expect(listIn(fields.get('tools')!)).toEqual(['Read', 'Bash(git add:*)', 'mcp__a-b']);
});

test.each([
  ['---\nname: a\nBody', 'no closing'],
  ['---\nname: a\njust words\n---', 'line 3'],
  ['---\nname: "a\n---', 'quote after "name:"'],
  ['---\nname: [a\n---', 'bracket after "name:"'],
])('names the mistake in %j', (text, mistake) => {
  expect(() => readFrontMatter(text)).toThrow(mistake);
});
