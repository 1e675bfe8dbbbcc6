import { availableParallelism } from 'node:os';

export default {
  roots: ['<rootDir>/tests'],
  testMatch: ['**/*.test.ts'],
  testTimeout: 60_000,
  // The tests wait for child processes as much as they compute.
  maxWorkers: availableParallelism() + 1,
  // A worker with a large heap needs more than Jest's half second to exit.
  workerGracefulExitTimeout: 5000,
  testEnvironment: '<rootDir>/scripts/test-environment.cjs',
  testSequencer: '<rootDir>/scripts/test-order.cjs',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '^.+\\.ts$': ['ts-jest', { useESM: true }] },
  moduleNameMapper: { '^(\\.{1,2}/.*)\\.js$': '$1' },
  reporters: ['default', '<rootDir>/scripts/count-reporter.cjs'],
};
