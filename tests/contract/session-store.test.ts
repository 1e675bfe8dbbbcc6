import { setTimeout } from 'node:timers/promises';
import { describe, test } from '@jest/globals';
import { FileSessionStore } from '../../src/adapters/local/store/file-session-store.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemorySessionStore } from '../../src/adapters/memory/memory-session-store.js';
import { sessionStoreContract } from '../../src/testing/session-store.js';
import { useTemporaryHome } from '../support/temporary-home.js';

describe('the session store in memory', () => {
  test.each(sessionStoreContract)('$name', ({ run }) => {
    const clock = new FakeClock();

    return run({ store: new MemorySessionStore(clock), tick: () => clock.advance(100) });
  });
});

describe('the session store on disk', () => {
  const place = useTemporaryHome();

  // A file's time moves in steps of up to 16 ms.
  test.each(sessionStoreContract)('$name', ({ run }) =>
    run({ store: new FileSessionStore(place.home), tick: () => setTimeout(25) }),
  );
});
