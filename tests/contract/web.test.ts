import { describe, test } from '@jest/globals';
import { HttpWeb } from '../../src/adapters/local/web/http-web.js';
import { FakeClock } from '../../src/adapters/memory/fake-clock.js';
import { MemoryWeb } from '../../src/adapters/memory/memory-web.js';
import { DEFAULT_LIMITS } from '../../src/domain/base/limits.js';
import { webContract } from '../../src/testing/web.js';
import { startWebServer } from '../support/web-server.js';

describe('the web in memory', () => {
  test.each(webContract)('$name', async ({ run }) => {
    const web = new MemoryWeb();
    const url = 'https://a.test/';

    await run({
      web,
      unreachable: 'https://b.test/',
      page: (text, status) => (web.page(url, text, status), url),
      redirect: (location) => (web.redirect(url, location), url),
    });
  });
});

describe('the web over HTTP', () => {
  test.each(webContract)('$name', async ({ run }) => {
    const server = await startWebServer();

    await run({
      web: new HttpWeb({ environment: {}, limits: DEFAULT_LIMITS, clock: new FakeClock() }),
      unreachable: server.route((request) => request.destroy()),
      page: (text, status) => server.serve(text, {}, status),
      redirect: (location) => server.serve('Moved', { location }, 302),
    }).finally(server.close);
  });
});
