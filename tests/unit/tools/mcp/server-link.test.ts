import { expect, test } from '@jest/globals';
import { Deferred } from '../../../../src/domain/base/async.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import { ServerLink } from '../../../../src/domain/tools/mcp/server-link.js';
import { createCore } from '../../../support/core.js';

test('a late failure of an earlier start spares the newer connection', async () => {
  const { mcp, clock } = createCore();
  const server = mcp.add('files', { tools: [] });
  const late = new Deferred();
  const fills = [late.promise.then(() => Promise.reject(new Error('Too late.')))];
  const link = new ServerLink(server, {
    port: mcp,
    fill: () => fills.shift() ?? Promise.resolve({ server, secrets: [] }),
    clock,
    limits: DEFAULT_LIMITS,
    onToolsChanged: () => {},
    onPromptsChanged: () => {},
  });

  link.start();
  link.start();
  await link.started;
  late.resolve();
  await clock.settle();

  expect(link.state).toEqual({ phase: 'ready' });
  await link.close();
});
