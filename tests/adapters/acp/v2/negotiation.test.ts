import { describe, expect, test } from '@jest/globals';
import { withoutAcpOptions } from '../../../../src/cli/editor-arguments.js';
import { PROJECT } from '../../../support/core.js';
import { Client, INFO } from './served.js';

const initialize = (client: Client, protocolVersion: unknown, params = {}) =>
  client.request('initialize', { protocolVersion, info: INFO, ...params });

describe('initialize', () => {
  test.each([
    [1, 1],
    [2, 2],
    [3, 2],
    [65535, 2],
  ])('for version %i agrees on %i', async (asked, agreed) => {
    expect((await initialize(new Client(), asked)).protocolVersion).toBe(agreed);
  });

  test.each([
    [0, { code: -32022, data: { requested: 0, supported: [1, 2] } }],
    [65536, { code: -32602 }],
    [2.5, { code: -32602 }],
    ['2', { code: -32602 }],
  ])('for version %j is refused, and can be tried again', async (asked, error) => {
    const client = new Client();

    await expect(initialize(client, asked)).rejects.toMatchObject(error);
    expect((await initialize(client, 2)).protocolVersion).toBe(2);
  });

  test('may fall back to version 1 before any other request', async () => {
    const client = await Client.initialized();

    await initialize(client, 1);

    expect(await client.request('session/new', { cwd: PROJECT, mcpServers: [] })).toHaveProperty(
      'modes',
    );
  });

  test('that fails leaves the agreed version standing', async () => {
    const client = new Client();

    await initialize(client, 1);
    await expect(initialize(client, 2, { info: undefined })).rejects.toMatchObject({
      code: -32602,
    });

    expect(await client.request('session/new', { cwd: PROJECT, mcpServers: [] })).toHaveProperty(
      'modes',
    );
  });

  test('is refused after another request, also one that was sent right behind the first', async () => {
    const client = new Client();
    const [, listing, again] = [
      initialize(client, 2),
      client.request('session/list'),
      initialize(client, 1),
    ];

    expect(await listing).toEqual({ sessions: [] });
    await expect(again).rejects.toMatchObject({ code: -32600 });
  });

  test('must come first', async () => {
    const client = new Client();

    await expect(client.request('session/list')).rejects.toMatchObject({ code: -32600 });
    expect((await initialize(client, 2)).protocolVersion).toBe(2);
  });

  test('held to version 1 answers in it, and keeps what the client can do', async () => {
    const capabilities = { auth: { terminal: {} } };
    const { protocolVersion, authMethods } = await initialize(new Client(undefined, 1), 2, {
      capabilities,
    });

    expect([protocolVersion, authMethods[0].type]).toEqual([1, 'terminal']);
  });
});

test.each([
  ['a batch', '[{"jsonrpc":"2.0","id":1,"method":"session/list"}]'],
  ['a null id', '{"jsonrpc":"2.0","id":null,"method":"session/list","params":{}}'],
  [
    'an initialize with a null id',
    '{"jsonrpc":"2.0","id":null,"method":"initialize","params":{"protocolVersion":2}}',
  ],
])('%s is refused, and the connection lives', async (_, line) => {
  const client = await Client.initialized();

  client.toAgent.write(`${line}\n`);

  expect(await client.request('session/list')).toEqual({ sessions: [] });
  expect(client.received[1]).toMatchObject({ id: null, error: { code: -32600 } });
});

test('signs in and out', async () => {
  const client = new Client();
  const { authMethods } = await initialize(client, 2, { capabilities: { auth: { terminal: {} } } });

  await client.request('auth/login', { methodId: 'offline' });
  await client.request('auth/logout');

  expect(authMethods).toMatchObject([
    { type: 'terminal', args: ['login'] },
    { type: 'agent' },
    { methodId: 'offline' },
  ]);
  expect(client.calls('auth/status_update').map(({ state }) => state)).toEqual([
    'not_required',
    'unauthenticated',
  ]);
});

test.each([
  ['acp --protocol 1 --shared', ['acp'], 1],
  ['--protocol=v1 login', ['login'], 1],
  ['acp --protocol 7', ['acp', '--protocol', '7'], undefined],
])('the command line "%s" is read for its version', (line, words, protocol) => {
  expect(withoutAcpOptions(line.split(' '))).toEqual({ words, protocol });
});
