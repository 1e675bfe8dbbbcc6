// The package `berth-acp/postgres`: a store of sessions that several processes and machines share.
export { type PostgresStore, postgresStore } from './composition/postgres-store.js';
