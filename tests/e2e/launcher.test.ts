import { execFileSync } from 'node:child_process';
import { cpSync, truncateSync } from 'node:fs';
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

const start = (args, { prelude = '', launcher = BERTH } = {}) =>
  execFileSync(
    process.execPath,
    ['--require', trial.file('spy.cjs', prelude + SPY), launcher, ...args],
    { env: trial.env, encoding: 'utf8', input: '' },
  );

const help = (launcher: string) => start(['--help'], { launcher });

test('the bytecode that the build stored is accepted', () => {
  expect(help(BERTH)).toContain('rejected: false');
});

test.each([
  ['release', "{ versions: { value: { ...process.versions, v8: '11.3.244.8-node.1' } } }"],
  ['build', '{ config: { value: { variables: { node_shared: true } } } }'],
])('another %s of Node is not handed that bytecode, and stores its own', (_, properties) => {
  const prelude = `Object.defineProperties(process, ${properties});`;

  expect(start(['--help'], { prelude })).toMatch(/rejected: undefined[^]*Usage/);

  start(['acp'], { prelude });
  expect(start(['--help'], { prelude })).toContain('rejected: false');
});

test('if V8 rejects the bytecode it starts all the same, and stores its own', () => {
  const launcher = trial.path('dist/berth.js');
  const shipped = trial.path('dist/program.bytecode');

  cpSync(dirname(BERTH), dirname(launcher), { recursive: true });
  truncateSync(shipped, 100_000);
  expect(help(launcher)).toMatch(/rejected: true[^]*Usage/);

  start(['acp'], { launcher });
  expect(help(launcher)).toContain('rejected: false');
});

test("another build's bytecode is never used", () => {
  trial.file(join(trial.home, 'cache', `node-${process.versions.node}.bytecode`), 'x'.repeat(1000));

  expect(help(BERTH)).toContain('rejected: false');
});
