import { afterEach, beforeEach } from '@jest/globals';
import { SystemClock } from '../../../src/adapters/local/system-clock.js';
import { parseAddress } from '../../../src/adapters/postgres/address.js';
import { PostgresSessionStore } from '../../../src/adapters/postgres/postgres-session-store.js';
import { type Cluster, Relay, type Schema } from '../../support/postgres.js';

/** An empty schema for each test, and stores on it that are closed afterwards. */
export function useStores(cluster: Cluster) {
  let schema: Schema;
  const made: { close(): unknown }[] = [];

  beforeEach(async () => void (schema = await cluster.newSchema()));
  afterEach(() => Promise.all(made.splice(0).map((each) => each.close())));

  const own = <T extends { close(): unknown }>(each: T) => (made.push(each), each);
  const store = (url = schema.url()) =>
    own(new PostgresSessionStore(parseAddress(url), new SystemClock()));

  return {
    own,
    store,
    name: () => schema.name,
    url: (parts?: Parameters<Schema['url']>[0]) => schema.url(parts),
    sql: (text: string) => schema.sql(text),
    count: async (table: string) =>
      Number((await schema.sql(`select count(*) from ${table}`))[0].count),

    async behindRelay(parameters = '') {
      const relay = own(await new Relay(cluster.port).start());

      return { relay, store: store(schema.url({ port: relay.port }) + parameters) };
    },
  };
}
