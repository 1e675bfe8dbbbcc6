import { expect, test } from '@jest/globals';
import { readFrontMatter } from '../../../../src/domain/tools/skills/read-prompt-folder.js';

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

test.each([
  ['---\nname: a\nBody', 'no closing'],
  ['---\nname: a\njust words\n---', 'line 3'],
  ['---\nname: "a\n---', 'quote after "name:"'],
  ['---\nname: [a\n---', 'bracket after "name:"'],
])('names the mistake in %j', (text, mistake) => {
  expect(() => readFrontMatter(text)).toThrow(mistake);
});
