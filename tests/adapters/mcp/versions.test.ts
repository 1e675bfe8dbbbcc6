import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { afterEach, describe, expect, test } from '@jest/globals';
import { FakeClock } from '../../../src/adapters/memory/fake-clock.js';
import { Deferred } from '../../../src/domain/base/async.js';
import type { McpListener } from '../../../src/ports/mcp.js';
import { realMcp, remoteServers, stdioServer } from '../../support/mcp.js';
import { until } from '../../support/trial.js';

const startRemote = remoteServers();
const { signal } = new AbortController();

const DEAF: McpListener = {
  onLog: () => {},
  onLost: () => {},
  onToolsChanged: () => {},
  onElicitation: async () => ({ action: 'accept', content: { sure: true } }),
};

/** A server whose `methods` give each result, or an error with a `code`. Any other request ends it. */
const serving = (methods: string) =>
  stdioServer(
    process.execPath,
    '-e',
    `console.error('started');
    const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
    const done = (result) => ({ resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...result });
    require('readline').createInterface({ input: process.stdin }).on('line', (line) => {
      const { id, method, params } = JSON.parse(line);
      const result = id === undefined ? undefined : (${methods})[method](params, id);
      if (result) send(result.code ? { id, error: result } : { id, result });
    });`,
  );

test('a server that speaks only 2026-07-28 is started once, asks, and announces changes', async () => {
  const server = serving(`{
    initialize: () => ({ code: -32022, message: 'No', data: { supported: ['2026-07-28'], requested: '' } }),
    'server/discover': () => done({ supportedVersions: ['2026-07-28'], capabilities: { tools: { listChanged: true } } }),
    'subscriptions/listen'({ notifications }, id) {
      const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
      send({ method: 'notifications/subscriptions/acknowledged', params: { notifications, _meta } });
      send({ method: 'notifications/tools/list_changed', params: { _meta } });
    },
    'tools/list': () => done({ tools: [{ name: 'act', inputSchema: { type: 'object' } }] }),
    'tools/call': ({ inputResponses }) => inputResponses
      ? done({ content: [], structuredContent: inputResponses.q })
      : { resultType: 'input_required', inputRequests: { q: { method: 'elicitation/create', params: { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } } } } },
  }`);
  const changed = new Deferred();
  let log = '';

  const connection = realMcp().connection(server, {
    ...DEAF,
    onLog: (text) => (log += text),
    onToolsChanged: () => changed.resolve(),
  });

  try {
    await connection.open();
    await changed.promise;

    expect(await connection.listTools()).toMatchObject([{ name: 'act' }]);
    expect(
      await connection.call({ tool: 'act', arguments: {}, onProgress() {} }, signal),
    ).toMatchObject({
      structuredContent: { action: 'accept', content: { sure: true } },
    });
    expect(log).toBe('started\n');
  } finally {
    await connection.close();
  }
});

test.each([
  ['without a word', 'process.exit(1)'],
  ['after refusing it', "(send({ id, error: { code: -32601, message: 'No' } }), process.exit(1))"],
])('a new server that exits at the old greeting %s is started again', async (_, greeted) => {
  const server = serving(`{
    initialize: (params, id) => ${greeted},
    'server/discover': () => done({ supportedVersions: ['2026-07-28'], capabilities: { tools: {} } }),
    'tools/list': () => done({ tools: [{ name: 'act', inputSchema: { type: 'object' } }] }),
    'tools/call': () => process.exit(7),
  }`);
  const connection = realMcp().connection(server, DEAF);

  try {
    await connection.open();

    expect(await connection.listTools()).toMatchObject([{ name: 'act' }]);
    await expect(
      connection.call({ tool: 'act', arguments: {}, onProgress() {} }, signal),
    ).rejects.toThrow('exited with code 7');
  } finally {
    await connection.close();
  }
});

test('an old server that dies at an unknown request gives its prompts and resources', async () => {
  const server = serving(`{
    initialize: () => ({ protocolVersion: '2024-11-05', capabilities: { prompts: {}, resources: {} }, serverInfo: { name: 's', version: '1' } }),
    'prompts/list': () => ({ prompts: [{ name: 'p' }, { nameless: true }] }),
    'prompts/get': (params) => ({ messages: [{ role: 'user', content: params.arguments }] }),
    'resources/list': () => ({ code: -32601, message: 'Method not found' }),
    'resources/templates/list': () => ({ resourceTemplates: [{ uriTemplate: 'n://{id}' }] }),
    'resources/read': ({ uri }) => ({ contents: [{ uri, text: 'body' }] }),
  }`);
  const connection = realMcp().connection(server, DEAF);

  try {
    await connection.open();

    expect(await connection.listTools()).toEqual([]);
    expect(await connection.listPrompts?.()).toEqual([{ name: 'p', arguments: [] }]);
    expect(await connection.getPrompt?.('p', { a: 'b' }, signal)).toEqual([
      { role: 'user', content: { a: 'b' } },
    ]);
    expect(await connection.listResources?.()).toEqual({
      resources: [{ uri: 'n://{id}', isTemplate: true }],
    });
    expect(await connection.readResource?.('n://1', signal)).toEqual([
      { uri: 'n://1', text: 'body' },
    ]);
  } finally {
    await connection.close();
  }
});

test('an address that turns out to speak only SSE works', async () => {
  const connection = realMcp().connection(
    { ...(await startRemote('sse')), transport: 'http' },
    DEAF,
  );

  await expect(connection.open().finally(() => connection.close())).resolves.toBe('Be brief.');
});

test('a stream of changes that ends is opened again, and the lists are read afresh', async () => {
  const server = serving(`{
    initialize: () => ({ code: -32022, message: 'No', data: { supported: ['2026-07-28'], requested: '' } }),
    'server/discover': () => done({ supportedVersions: ['2026-07-28'], capabilities: { tools: { listChanged: true } } }),
    'subscriptions/listen'({ notifications }, id) {
      const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
      globalThis.streams = (globalThis.streams ?? 0) + 1;
      send({ method: 'notifications/subscriptions/acknowledged', params: { notifications, _meta } });
      if (streams === 1) return done({ _meta });
    },
    'tools/list': () => done({ tools: [{ name: 'after' + streams, inputSchema: { type: 'object' } }] }),
  }`);
  const changed = new Deferred();
  const connection = realMcp().connection(server, {
    ...DEAF,
    onToolsChanged: () => changed.resolve(),
  });

  try {
    await connection.open();
    await changed.promise;

    expect(await connection.listTools()).toMatchObject([{ name: 'after2' }]);
  } finally {
    await connection.close();
  }
});

describe('over HTTP, a stream of changes', () => {
  type Listen = (response: ServerResponse, id: unknown) => void;

  const MODERN = ['2026-07-28'];
  const endings: (() => unknown)[] = [];

  afterEach(async () => {
    for (const end of endings.splice(0)) await end();
  });

  const reply = (response: ServerResponse, message: object, status = 200) =>
    response
      .writeHead(status, { 'content-type': 'application/json' })
      .end(JSON.stringify({ jsonrpc: '2.0', ...message }));

  const agree: Listen = (response, id) => {
    const method = 'notifications/subscriptions/acknowledged';
    const _meta = { 'io.modelcontextprotocol/subscriptionId': id };
    const params = { notifications: { toolsListChanged: true }, _meta };

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(`data: ${JSON.stringify({ jsonrpc: '2.0', method, params })}\n\n`);
  };

  /** Opens a connection to a server that meets the first request for a stream so, and then agrees. */
  async function opened(first: Listen) {
    const clock = new FakeClock();
    const streams: ServerResponse[] = [];
    const heard: string[] = [];

    const http = createServer(async (request, response) => {
      const { id, method } = JSON.parse(await readText(request));

      if (method === 'initialize') {
        const error = { code: -32022, message: 'No', data: { supported: MODERN, requested: '' } };

        reply(response, { id, error }, 400);
      } else if (method === 'subscriptions/listen') {
        (streams.push(response) === 1 ? first : agree)(response, id);
      } else {
        const about = { supportedVersions: MODERN, capabilities: { tools: { listChanged: true } } };
        const result = { resultType: 'complete', ttlMs: 0, cacheScope: 'private', ...about };

        reply(response, { id, result });
      }
    });

    await once(http.listen(0, '127.0.0.1'), 'listening');

    const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
    const connection = realMcp({}, {}, { clock }).connection(
      { name: 'sample', transport: 'http', url, headers: {} },
      { ...DEAF, onToolsChanged: () => heard.push('changed'), onLost: () => heard.push('lost') },
    );

    endings.push(
      () => connection.close(),
      () => http.close().closeAllConnections(),
    );
    await connection.open();

    return { clock, connection, streams, heard };
  }

  test.each<[string, Listen]>([
    ['is cut off', agree],
    ['is dropped before any answer', (response) => response.destroy()],
    ['meets a failing proxy', (response) => response.writeHead(502).end()],
  ])('that %s is asked for again after a pause', async (_, first) => {
    const { clock, streams, heard } = await opened(first);

    streams[0].destroy();
    await until(() => clock.pendingTimers > 0);
    expect(streams).toHaveLength(1);

    await clock.advance(250);
    await until(() => heard.length > 0);
    expect([streams.length, heard]).toEqual([2, ['changed']]);
  });

  test('that keeps failing gets longer pauses, until one has lasted', async () => {
    const { clock, streams, heard } = await opened(agree);

    for (const [at, [lasts, pause]] of [
      [0, 250],
      [0, 500],
      [10_000, 250],
    ].entries()) {
      await clock.advance(lasts);
      streams[at].destroy();
      await until(() => clock.pendingTimers > 0);

      await clock.advance(pause - 1);
      expect([clock.pendingTimers, streams.length]).toEqual([1, at + 1]);

      await clock.advance(1);
      await until(() => heard.length > at);
    }
  });

  test('that the server refuses is not asked for again', async () => {
    const error = { code: -32601, message: 'Method not found' };
    const { clock } = await opened((response, id) => reply(response, { id, error }));

    await clock.settle();
    expect(clock.pendingTimers).toBe(0);
  });

  test('is not asked for again once the connection has closed', async () => {
    const { clock, connection } = await opened((response) => response.destroy());

    await until(() => clock.pendingTimers > 0);
    await connection.close();
    expect(clock.pendingTimers).toBe(0);
  });
});
