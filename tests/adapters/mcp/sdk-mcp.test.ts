import { afterEach, expect, test } from '@jest/globals';
import type { McpServer } from '../../../src/ports/configuration.js';
import type { McpConnection } from '../../../src/ports/mcp.js';
import { realMcp, remoteServers, SAMPLE_SERVER, stdioServer } from '../../support/mcp.js';
import { startWebServer } from '../../support/web-server.js';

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

  await expect(open().finally(web.close)).rejects.toThrow(/401.*token in its headers/);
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
