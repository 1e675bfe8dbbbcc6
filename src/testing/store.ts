import { checkedStore } from '../adapters/library/checked-store.js';
import type { RecordStorePort } from '../adapters/library/ports.js';
import { sessionStoreContract } from './session-store.js';

export interface StoreSubject {
  /** Empty at the start of each case. */
  readonly store: RecordStorePort;

  /** Lets enough time pass for the next append to count as later. */
  readonly tick: () => Promise<void>;
}

/** The contract of Berth's own stores, held against a store as the core would see it. */
export const storeContract: readonly { name: string; run(subject: StoreSubject): Promise<void> }[] =
  sessionStoreContract.map((rule) => ({
    name: rule.name,
    run: ({ store, tick }) => rule.run({ store: checkedStore(store), tick }),
  }));
