import type { ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterEach, expect, test } from '@jest/globals';
import type { McpServer } from '../../../src/ports/configuration.js';
import type { McpConnection } from '../../../src/ports/mcp.js';
import { realMcp, remoteServers, SAMPLE_SERVER, stdioServer } from '../../support/mcp.js';
import { startWebServer } from '../../support/web-server.js';

const JSON_TYPE = { 'content-type': 'application/json' };
const GREETING = {
  protocolVersion: '2025-06-18',
  capabilities: {},
  serverInfo: { name: 'a', version: '1' },
};

const startRemote = remoteServers();
const connections: McpConnection[] = [];

afterEach(() => Promise.all(connections.splice(0).map((connection) => connection.close())));

function connect(server: McpServer, mcp = realMcp({ mcpMessageBytes: 200_000 })) {
  const log: string[] = [];

  const connection = mcp.connection(server, {
    onLog: (text) => log.push(text),
    onLost: () => {},
    onToolsChanged: () => {},
    onElicitation: async () => ({ action: 'cancel' }),
  });

  const call = (tool: string, args = {}) =>
    connection.call({ tool, arguments: args, onProgress: () => {} }, new AbortController().signal);

  connections.push(connection);

  return { open: () => connection.open(), call, log };
}

test.each(['stdio', 'http', 'sse'] as const)(
  'over %s the bound is on each message, not on their sum',
  async (transport) => {
    const { open, call } = connect(
      transport === 'stdio'
        ? stdioServer(process.execPath, SAMPLE_SERVER)
        : await startRemote(transport),
    );

    await open();
    for (let round = 0; round < 4; round += 1) await call('flood', { bytes: 100_000 });

    await expect(call('flood', { bytes: 1_000_000 })).rejects.toThrow('more than 200000 bytes');
  },
);

test('a message that is nested too deeply harms nothing', async () => {
  const deep = '['.repeat(30_000) + ']'.repeat(30_000);
  const stray = `{"jsonrpc":"2.0","id":99,"result":{"a":${deep}}}`;
  const script = 'echo "$0"; exec "$1" "$2"';
  const { open, call } = connect(
    stdioServer('sh', '-c', script, stray, process.execPath, SAMPLE_SERVER),
  );

  await open();

  expect(await call('echo', { text: 'Here.' })).toMatchObject({ content: [{ text: 'Here.' }] });
});

test('a program that prints garbage without end is given up', async () => {
  const { open, log } = connect(stdioServer('yes', 'hello'));

  await expect(open()).rejects.toThrow('keeps printing what is not MCP');
  expect(log.at(-1)).toBe('(not MCP) hello\n');
});

test('a program that exits is reported with its code, after its error output', async () => {
  const { open, log } = connect(stdioServer('sh', '-c', 'echo no licence >&2; exit 4'));

  await expect(open()).rejects.toThrow('exited with code 4');
  expect(log).toEqual(['no licence\n']);
});

test.each(['http', 'sse'] as const)('over %s a refusal says what to do', async (transport) => {
  const web = await startWebServer();
  const { open } = connect({ name: 'a', transport, url: web.serve('No', {}, 401), headers: {} });

  await expect(open().finally(web.close)).rejects.toThrow(/mcp login a.*token in its headers/);
});

test('a password in a URL is refused without being repeated', async () => {
  const server = await startRemote('http');
  const { open } = connect({ ...server, url: server.url.replace('//', '//ada:sesame@') });

  await expect(open()).rejects.toThrow(/^(?!.*sesame).*Authorization header/);
});

test('a proxy is used unless NO_PROXY names the host', async () => {
  const [server, proxy] = await Promise.all([startRemote('http'), startWebServer()]);
  const HTTP_PROXY = proxy.origin.replace('http://', '');
  const proxied = {
    ...server,
    url: new URL(new URL(proxy.serve('No', {}, 502)).pathname, server.url).href,
  };

  await connect(server, realMcp({}, { HTTP_PROXY, NO_PROXY: '127.0.0.1' })).open();
  expect(proxy.requests).toHaveLength(0);

  await expect(connect(proxied, realMcp({}, { HTTP_PROXY })).open()).rejects.toThrow('502');
  await proxy.close();
  expect(proxy.requests.map(({ url }) => url)).toEqual([proxied.url]);
});

/** A connection to an HTTP server that greets, answers pings while `state.isKnown`, and runs `onCall`. */
async function overHttp(onCall: (response: ServerResponse) => void) {
  const web = await startWebServer();
  const state = { isKnown: true };

  const url = web.route(async (request, response) => {
    const { id, method } = JSON.parse((await text(request)) || '{}');
    const result = method === 'initialize' ? GREETING : {};

    if (!state.isKnown) response.writeHead(404).end();
    else if (method === 'tools/call') onCall(response);
    else if (id === undefined) response.writeHead(method ? 202 : 405).end();
    else response.writeHead(200, JSON_TYPE).end(JSON.stringify({ jsonrpc: '2.0', id, result }));
  });

  const { open, call } = connect({ name: 'a', transport: 'http', url, headers: {} });
  await open();

  return { state, call: () => call('any').finally(web.close) };
}

test.each(['end', 'destroy'] as const)(
  'a call fails at once if a living server does %s its stream unanswered',
  async (ending) => {
    const { call } = await overHttp((response) =>
      response
        .writeHead(200, { 'content-type': 'text/event-stream' })
        .write(': working\n\n', () => response[ending]()),
    );

    await expect(call()).rejects.toThrow('broke off');
  },
);

test('a stream that ends after its answer brings no further request', async () => {
  const web = await startWebServer();
  const methods: string[] = [];

  const url = web.route(async (request, response) => {
    const { id, method } = JSON.parse((await text(request)) || '{}');
    if (id === undefined) return void response.writeHead(method ? 202 : 405).end();

    const result = method === 'initialize' ? GREETING : {};

    methods.push(method);
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`data: ${JSON.stringify({ jsonrpc: '2.0', id, result })}\n\n`);
  });

  const { open, call } = connect({ name: 'a', transport: 'http', url, headers: {} });

  await open();
  for (let round = 0; round < 3; round += 1) await call('any');
  await web.close();

  expect(methods).toEqual(['initialize', 'tools/call', 'tools/call', 'tools/call']);
});

test('a session that the server has forgotten is not blamed on the URL', async () => {
  const { state, call } = await overHttp(() => {});
  state.isKnown = false;

  await expect(call()).rejects.toThrow('ended its session');
});

test('a web page in place of a server says what to check', async () => {
  const web = await startWebServer();
  const url = web.serve('<html>', { 'content-type': 'text/html' });
  const { open } = connect({ name: 'a', transport: 'http', url, headers: {} });

  await expect(open().finally(web.close)).rejects.toThrow('Check its URL');
});

test('a header that was pasted badly is named without being repeated', async () => {
  const headers = { Authorization: 'Bearer “sesame”' };
  const { open } = connect({ ...(await startRemote('http')), headers });

  await expect(open()).rejects.toThrow(/^(?!.*sesame).*header "Authorization"/);
});

test('a server that takes only a later protocol says what to change', async () => {
  const data = { supported: ['2099-01-01'], requested: '2025-11-25' };
  const refusal = { jsonrpc: '2.0', id: 0, error: { code: -32022, message: 'No', data } };
  const { open } = connect(
    stdioServer('sh', '-c', 'read _; echo "$0"; cat', JSON.stringify(refusal)),
  );

  await expect(open()).rejects.toThrow('no version of MCP that Berth speaks');
});
