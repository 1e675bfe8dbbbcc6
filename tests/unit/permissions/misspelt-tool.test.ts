import { readdirSync } from 'node:fs';
import { expect, test } from '@jest/globals';
import { BUILT_IN_TOOL_NAMES } from '../../../src/domain/permissions/misspelt-tool.js';

test('the names that rules are held against are those of the built-in tools', () => {
  const tools = readdirSync('src/domain/tools')
    .filter((file) => file !== 'tool.ts')
    .map((file) => file.replace('.ts', '').replaceAll('-', '_'));

  expect(BUILT_IN_TOOL_NAMES).toEqual(tools.sort());
});
