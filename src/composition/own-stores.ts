import type { RecordStorePort } from '../adapters/library/ports.js';
import type { SessionStorePort } from '../ports/session-store.js';

/** What stands behind the stores that the package exports. Unlike those, it reads in pages. */
export const ownStores = new WeakMap<
  RecordStorePort,
  { readonly store: SessionStorePort; readonly secrets: readonly string[] }
>();
