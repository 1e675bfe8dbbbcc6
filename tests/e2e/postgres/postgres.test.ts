// One file for Jest, so that all of these share one server, and may stop it.
import { afterAll, beforeAll, describe } from '@jest/globals';
import { Cluster, POSTGRES_BIN } from '../../support/postgres.js';
import { commandTests } from './command.js';
import { copyTests } from './copy.js';
import { storeTests } from './store.js';

(POSTGRES_BIN || process.env.BERTH_TEST_POSTGRES ? describe : describe.skip)('PostgreSQL', () => {
  const cluster = new Cluster();

  beforeAll(async () => {
    if (!POSTGRES_BIN)
      throw new Error("BERTH_TEST_POSTGRES is set, but Debian's postgresql is missing.");

    await cluster.create();
  });

  afterAll(() => cluster.destroy());

  describe('the store', () => storeTests(cluster));
  describe('copying', () => copyTests(cluster));
  describe('the command', () => commandTests(cluster));
});
