import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { harmfulParts } from '../../../../src/adapters/local/sandbox/new-repository.js';

const folder = mkdtempSync(join(tmpdir(), 'berth-repository-'));
const config = join(folder, 'config');

afterAll(() => rmSync(folder, { recursive: true }));

function harmWith(settings: string) {
  writeFileSync(config, `[core]\n\tbare = false\n${settings}\n`);

  return harmfulParts(folder);
}

test('a new repository keeps the settings of a clone', () => {
  const settings = '[remote "a]#"]\nurl = "b;" # c = d\n[gc]\nauto = 0\npruneExpire = never';

  expect(harmWith(settings)).toEqual([]);
});

test.each([
  '[gc]\nrecentObjectsHook = program',
  '# a comment \\\nfsmonitor = program',
  'filemode = a\\\\\nfsmonitor = program',
  '[user][core] fsmonitor = program',
  '[user] [core]\nfsmonitor = program',
])('a new repository loses settings that hold %j', (settings) => {
  expect(harmWith(settings)).toEqual([config]);
});
