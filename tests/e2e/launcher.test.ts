import { execFileSync } from 'node:child_process';
import { cpSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from '@jest/globals';
import { BERTH, useTrial } from '../support/trial.js';

const trial = useTrial();

/** Loaded ahead of the launcher, it reports what V8 made of the stored bytecode. */
const SPY = `
  const vm = require('node:vm');

  vm.Script = class extends vm.Script {
    constructor(...args) {
      super(...args);
      console.log('rejected:', this.cachedDataRejected);
    }
  };
`;

const help = (launcher: string) =>
  execFileSync(process.execPath, ['--require', trial.file('spy.cjs', SPY), launcher, '--help'], {
    env: trial.env,
    encoding: 'utf8',
  });

test('the bytecode that the build stored is accepted', () => {
  expect(help(BERTH)).toContain('rejected: false');
});

test('bytecode that does not fit is passed over', () => {
  const copy = trial.path('dist');

  cpSync(dirname(BERTH), copy, { recursive: true });
  writeFileSync(join(copy, 'program.bytecode'), 'made by another Node'.repeat(100));

  expect(help(join(copy, 'berth.js'))).toMatch(/rejected: true[^]*Usage/);
});
