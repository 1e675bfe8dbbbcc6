import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { HttpWeb } from '../../../../src/adapters/local/web/http-web.js';
import { streamingAccess } from '../../../../src/adapters/local/web/dispatcher.js';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import type { Environment } from '../../../../src/ports/configuration.js';
import { scratchFolders } from '../../../support/scratch-folder.js';
import { selfSigned } from '../../models/certificate.js';

// The shared host and an embedder name the authority in an environment that is not the process's.

const tls = selfSigned();
const newFolder = scratchFolders();
const server = createServer(tls, (_request, response) => response.end('Private'));

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
afterAll(() => once(server.close(), 'close'));

const address = () => new URL(`https://127.0.0.1:${(server.address() as AddressInfo).port}/`);

function authorityFile(): string {
  const path = join(newFolder(), 'ca.pem');
  writeFileSync(path, tls.cert);

  return path;
}

function get(environment: Environment) {
  const web = new HttpWeb({ environment, limits: DEFAULT_LIMITS, clock: new FakeClock() });

  return web.get(address().href, new AbortController().signal);
}

test.each(['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'])(
  'a fetch trusts what %s names',
  async (name) => {
    expect(await get({ [name]: authorityFile() })).toMatchObject({ text: 'Private' });
  },
);

test('a fetch says what to set if the file is missing', async () => {
  const environment = { NODE_EXTRA_CA_CERTS: join(newFolder(), 'missing.pem') };

  await expect(get(environment)).rejects.toThrow(/certificate.*NODE_EXTRA_CA_CERTS/);
});

test('the way to an MCP server trusts it too', async () => {
  const access = await streamingAccess(address(), { NODE_EXTRA_CA_CERTS: authorityFile() });

  try {
    expect(await (await access.fetch(address())).text()).toBe('Private');
  } finally {
    await access.close();
  }
});
