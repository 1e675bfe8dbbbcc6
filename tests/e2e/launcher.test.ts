import { execFileSync } from 'node:child_process';
import { cpSync, readFileSync, writeFileSync } from 'node:fs';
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

test('under another Node it starts all the same, and stores bytecode of its own', () => {
  const launcher = trial.path('dist/berth.js');
  const shipped = trial.path('dist/program.bytecode');

  cpSync(dirname(BERTH), dirname(launcher), { recursive: true });

  // After the build's id comes V8's header, which names the version.
  writeFileSync(shipped, readFileSync(shipped).fill(0, 64, 80));
  expect(help(launcher)).toMatch(/rejected: true[^]*Usage/);

  execFileSync(process.execPath, [launcher, 'acp'], { env: trial.env, input: '' });
  expect(help(launcher)).toContain('rejected: false');
});

test("another build's bytecode is never used", () => {
  trial.file(join(trial.home, 'cache', `node-${process.versions.node}.bytecode`), 'x'.repeat(1000));

  expect(help(BERTH)).toContain('rejected: false');
});
