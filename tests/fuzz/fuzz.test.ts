import { spawnSync } from 'node:child_process';
import { expect, test } from '@jest/globals';

test('no parser crashes or hangs on generated input', () => {
  const args = ['scripts/fuzz.js', '--runs', '100', '--no-floods'];
  const { stdout, stderr } = spawnSync(process.execPath, args, {
    encoding: 'utf8',
    timeout: 170_000,
  });

  expect(stderr + stdout).toMatch(/ inputs, 0 failed\n$/);
}, 180_000);
