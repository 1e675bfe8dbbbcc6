import { describe, test } from '@jest/globals';
import { socketHosts } from '../adapters/host/sockets.js';
import { createCore, PROJECT } from '../support/core.js';
import { runtimeContract } from './suites/runtime.js';

const newHost = socketHosts();

async function overSocket() {
  const { core, client } = await newHost();

  return { model: core.model, runtime: client };
}

describe.each([
  ['in this process', async () => createCore({}, 'finish')],
  ['in the shared host', overSocket],
])('a runtime %s', (_name, open) => {
  test.each([...runtimeContract])('$name', async ({ run }) => {
    await run({ ...(await open()), cwd: PROJECT });
  });
});
