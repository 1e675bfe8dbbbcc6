import { promises as dns } from 'node:dns';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import * as http from 'node:http';
import * as https from 'node:https';
import * as net from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import {
  type HostGate,
  type ProxyOptions,
  SandboxProxy,
} from '../../../../src/adapters/local/sandbox/proxy.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import { selfSigned } from '../../models/certificate.js';

const cleanups: (() => unknown)[] = [];
const onLinux = process.platform === 'linux' ? test : test.skip;
const allow: HostGate = () => Promise.resolve();
let lookups: string[];

// Every name leads to the loopback, so nothing here can leave the machine.
beforeEach(() => {
  lookups = [];
  jest.spyOn(dns, 'lookup').mockImplementation(((name: string) => {
    lookups.push(name);

    return name === 'unknown.test'
      ? Promise.reject(new Error('getaddrinfo ENOTFOUND'))
      : Promise.resolve([{ address: '127.0.0.1', family: 4 }]);
  }) as never);
});

afterEach(async () => {
  for (const cleanup of cleanups.splice(0)) await cleanup();
  jest.restoreAllMocks();
});

async function listen(server: net.Server): Promise<number> {
  server.on('connection', (socket) => cleanups.push(() => socket.destroy()));
  cleanups.push(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return (server.address() as net.AddressInfo).port;
}

const serve = (listener: http.RequestListener) => listen(http.createServer(listener));
const hello = () => serve((_request, response) => response.end('hello'));
const get = (url: string, more = 'Connection: close\r\n') => `GET ${url} HTTP/1.1\r\n${more}\r\n`;
const tunnelTo = (authority: string) => `CONNECT ${authority} HTTP/1.1\r\n\r\n`;

async function start(options: Partial<ProxyOptions> = {}, gate: HostGate | null = allow) {
  const proxy = new SandboxProxy({ environment: {}, ...options });
  const asked: string[] = [];
  const accepted: net.Socket[] = [];
  const noting: HostGate = (origin) => (asked.push(origin.href), gate!(origin));
  const port = await listen(
    net.createServer((socket) => {
      accepted.push(socket);
      proxy.accept(socket, gate ? noting : undefined);
    }),
  );

  const send = (bytes: string) => {
    const socket = net.connect({ port, host: '127.0.0.1', allowHalfOpen: true });

    cleanups.push(() => socket.destroy());
    socket.setEncoding('latin1').write(bytes, 'latin1');

    return socket;
  };

  cleanups.push(() => proxy.close());

  return { proxy, port, asked, accepted, send, exchange: (bytes: string) => text(send(bytes)) };
}

async function readUntil(socket: net.Socket, end: string): Promise<string> {
  let seen = '';

  for await (const chunk of socket.iterator({ destroyOnReturn: false })) {
    seen += String(chunk);
    if (seen.includes(end)) break;
  }

  return seen;
}

async function trusted() {
  const identity = selfSigned();
  const folder = await mkdtemp(join(tmpdir(), 'berth-proxy-'));
  const NODE_EXTRA_CA_CERTS = join(folder, 'ca.pem');

  cleanups.push(() => rm(folder, { recursive: true }));
  await writeFile(NODE_EXTRA_CA_CERTS, identity.cert);

  return { identity, environment: { NODE_EXTRA_CA_CERTS } };
}

test('forwards a request and its answer as written, without the headers of one hop', async () => {
  let seen: unknown;
  const port = await serve((request, response) => {
    void text(request).then((body) => {
      seen = [request.method, request.url, request.rawHeaders, body];
      response.sendDate = false;
      response.writeHead(201, 'Made', ['set-COOKIE', 'a', 'set-COOKIE', 'é', 'Proxy-X', '1']);
      response.end(Buffer.from('done'));
    });
  });
  const { exchange } = await start();

  const answer = await exchange(
    `PUT http://localhost:${port}/a/../%2f?q={} HTTP/1.0\r\nhOST: site\r\nX-a: é\r\nX-a: 2\r\n` +
      'Proxy-Authorization: x\r\nConnection: X-Hop, Content-Length\r\nX-Hop: 1\r\nContent-Length: 2\r\n\r\nhi',
  );

  expect(seen).toEqual([
    'PUT',
    '/a/../%2f?q={}',
    ['hOST', 'site', 'X-a', 'é', 'X-a', '2', 'Content-Length', '2', 'Connection', 'keep-alive'],
    'hi',
  ]);
  expect(answer).toBe(
    'HTTP/1.1 201 Made\r\nset-COOKIE: a\r\nset-COOKIE: é\r\nConnection: close\r\n\r\ndone',
  );
});

test('judges each request of a connection by its own host, and looks up no refused name', async () => {
  const port = await hello();
  const { exchange, asked } = await start({}, ({ hostname }) =>
    hostname === 'no.test' ? Promise.reject(new Error('You said\r\nno.')) : Promise.resolve(),
  );

  const answer = await exchange(
    get(`http://127.0.0.1:${port}/`, '') + get('http://no.test/', '') + get('/relative'),
  );

  expect(answer).toMatch(
    /^HTTP\/1.1 200 .*hello.* 403 Berth's sandbox refused no.test: You said no.\r.* 400 /s,
  );
  expect(asked).toEqual([`http://127.0.0.1:${port}/`, 'http://no.test/']);
  expect(lookups).toEqual([]);
});

test.each([
  ['a.test:443', 'https://a.test/'],
  ['A.test:80', 'http://a.test/'],
  ['a.test:8443', 'https://a.test:8443/'],
])('asks about a tunnel to %s as %s', async (authority, origin) => {
  const { exchange, asked } = await start({}, () => Promise.reject(new Error('No.')));

  expect(await exchange(tunnelTo(authority))).toMatch(/^HTTP\/1.1 403 Berth's sandbox refused/);
  expect(asked).toEqual([origin]);
});

test('a tunnel carries early bytes, and stays open after one side has ended', async () => {
  const port = await listen(
    net.createServer({ allowHalfOpen: true }, (socket) => {
      let seen = '';

      socket.on('data', (chunk) => (seen += String(chunk))).on('end', () => socket.end(seen));
    }),
  );
  const { send } = await start();

  expect(await text(send(`${tunnelTo(`127.0.0.1:${port}`)}early`).end(' late'))).toBe(
    'HTTP/1.1 200 Connection Established\r\n\r\nearly late',
  );
});

test('streams both ways, after the origin has welcomed the body', async () => {
  const port = await serve((request, response) => request.pipe(response));
  const { send } = await start();
  const client = send(
    `POST http://127.0.0.1:${port}/ HTTP/1.1\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n`,
  );

  expect(await readUntil(client, '\r\n\r\n')).toBe('HTTP/1.1 100 Continue\r\n\r\n');
  client.write('3\r\none\r\n');
  expect(await readUntil(client, 'one')).toContain('200 OK');
  client.write('3\r\ntwo\r\n0\r\n\r\n');
  expect(await readUntil(client, '0\r\n\r\n')).toContain('two');
});

test.each([
  ['HEAD', 200],
  ['GET', 204],
  ['GET', 304],
])('%s with status %d has no body, and the connection lives on', async (method, status) => {
  const port = await serve((_request, response) => response.writeHead(status).end());
  const { exchange } = await start();

  expect(
    await exchange(
      `${method} http://127.0.0.1:${port}/ HTTP/1.1\r\n\r\n${get(`http://127.0.0.1:${await hello()}`)}`,
    ),
  ).toMatch(new RegExp(`^HTTP/1.1 ${status} (.+\r\n)+\r\nHTTP/1.1 200 [^]*hello`));
});

test('an answer that breaks off does not pass for a whole one', async () => {
  const port = await serve((_request, response) => response.write('a', () => response.destroy()));
  const proxy = await start();
  const request = http.get({
    port: proxy.port,
    host: '127.0.0.1',
    path: `http://127.0.0.1:${port}`,
  });

  request.on('error', () => undefined);

  await expect(
    once(request, 'response').then(([answer]) => text(answer as http.IncomingMessage)),
  ).rejects.toMatchObject({ code: 'ECONNRESET' });
});

test('upgrades a connection, and closes one whose upgrade the origin declines', async () => {
  const server = http.createServer().on('upgrade', (request, socket) => {
    socket.write(
      `HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: ${request.headers.upgrade}\r\n\r\nfirst`,
    );
    socket.pipe(socket);
  });
  const { send, exchange } = await start();
  const offer = 'Connection: Upgrade\r\nUpgrade: websocket\r\n';
  const client = send(get(`http://127.0.0.1:${await listen(server)}/`, offer));

  expect(await readUntil(client, 'first')).toMatch(/^HTTP\/1.1 101 .*Upgrade: websocket/s);
  expect(await text(client.end('echo'))).toBe('echo');
  expect(await exchange(get(`http://127.0.0.1:${await hello()}/`, offer))).toMatch(/200.*hello$/s);
});

test('a request that offers HTTP/2 keeps its body', async () => {
  const port = await serve((request, response) => request.pipe(response));
  const { send } = await start();
  const client = send(
    `POST http://127.0.0.1:${port}/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 4\r\n\r\nbody`,
  );

  expect(await readUntil(client, 'body')).toMatch(/200 OK.*body/s);
});

test.each([
  tunnelTo('a.test:443'),
  'POST http://a.test/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: h2c\r\nContent-Length: 1\r\n\r\nx',
])('resets a connection that changes protocol ahead of an answer: %j', async (request) => {
  const { exchange } = await start({}, () => new Deferred().promise);

  await expect(exchange(get('http://a.test/', '') + request)).rejects.toThrow('ECONNRESET');
});

test('speaks TLS for an https URL, and only with a server that it trusts', async () => {
  const { identity, environment } = await trusted();
  const port = await listen(https.createServer(identity, (_, response) => response.end('safe')));
  const request = get(`https://127.0.0.1:${port}/`);

  expect(await (await start({ environment })).exchange(request)).toMatch(/safe$/);
  expect(await (await start()).exchange(request)).toMatch(/^HTTP\/1.1 502 .*self.signed/);
});

test.each([
  ['localhost', '127.0.0.1'],
  ['app.localhost', '127.0.0.1'],
  ['127.0.0.2', '127.0.0.2'],
  ['0.0.0.0', '127.0.0.1'],
  ['[::1]', '::1'],
  ['[::ffff:127.0.0.1]', '127.0.0.1'],
])("reaches the sandbox's own server at %s without a gate", async (host, address) => {
  const port = await hello();
  const connectInside = jest.fn((_host: string, _port: number) =>
    Promise.resolve(net.connect(port, '127.0.0.1').pause()),
  );
  const { exchange } = await start({ connectInside }, null);

  expect(await exchange(get(`http://${host}:${port}/`))).toMatch(/hello$/);
  expect(connectInside.mock.calls).toEqual([[address, port]]);
});

test("without a gate, the machine's services and outside hosts are refused", async () => {
  const { exchange } = await start({ connectInside: () => Promise.resolve(undefined) }, null);

  expect(await exchange(get(`http://localhost:${await hello()}/`))).toMatch(/^HTTP\/1.1 403/);
  expect(await exchange(get('http://a.test/'))).toMatch(/^HTTP\/1.1 403/);
});

onLinux('resets a call to a port on which nothing listens, and asks nobody', async () => {
  const { exchange, asked } = await start();
  const server = net.createServer();
  const port = await listen(server);

  await once(server.close(), 'close');

  await expect(exchange(get(`http://localhost:${port}/`))).rejects.toThrow('ECONNRESET');
  await expect(exchange(tunnelTo(`localhost:${port}`))).rejects.toThrow('ECONNRESET');
  expect(asked).toEqual([]);
});

test('asks again when an allowed name leads to the machine, and looks it up only once', async () => {
  const port = await serve((request, response) => response.end(request.headers.host));
  const request = get(`http://a.test:${port}/`, 'Host: other.test\r\nConnection: close\r\n');
  const willing = await start();
  const wary = await start({}, ({ hostname }) =>
    hostname === 'a.test' ? Promise.resolve() : Promise.reject(new Error('No.')),
  );

  expect(await willing.exchange(request)).toMatch(new RegExp(`\r\na.test:${port}$`));
  expect(willing.asked).toEqual([`http://a.test:${port}/`, `http://127.0.0.1:${port}/`]);
  expect(lookups).toEqual(['a.test']);
  expect(await wary.exchange(request)).toContain(`403 Berth's sandbox refused 127.0.0.1:${port}`);
});

test('says why a host cannot be reached', async () => {
  expect(await (await start()).exchange(tunnelTo('unknown.test:443'))).toContain(
    "502 Berth's sandbox could not reach unknown.test: getaddrinfo ENOTFOUND",
  );
});

test.each([get('http://unknown.test/'), tunnelTo('unknown.test:443')])(
  'does nothing for a client that hung up while the gate waited: %j',
  async (request) => {
    const [reached, verdict] = [new Deferred(), new Deferred()];
    const { send, accepted } = await start({}, () => (reached.resolve(), verdict.promise));
    const client = send(request);

    await reached.promise;
    client.destroy();
    await once(accepted[0]!, 'close');
    verdict.resolve();
    await new Promise(setImmediate);

    expect(lookups).toEqual([]);
  },
);

test('turns away a connection beyond the limit, until another has closed', async () => {
  const { proxy, exchange } = await start();
  const idle = Array.from({ length: 1024 }, () => new net.Socket());

  for (const socket of idle) proxy.accept(socket, undefined);
  expect(await exchange('')).toMatch(/^HTTP\/1.1 503/);

  await once(idle[0]!.destroy(), 'close');
  expect(await exchange(get(`http://127.0.0.1:${await hello()}/`))).toMatch(/hello$/);
});

test('closing ends both sides of a tunnel', async () => {
  const server = net.createServer((socket) => socket.resume());
  const { send, proxy } = await start();
  const arrival = once(server, 'connection');
  const client = send(tunnelTo(`127.0.0.1:${await listen(server)}`));
  const [upstream] = (await arrival) as [net.Socket];

  await readUntil(client, '\r\n\r\n');
  proxy.close();
  await Promise.all([once(upstream, 'close'), text(client).catch(() => '')]);

  expect([upstream.destroyed, client.readable]).toEqual([true, false]);
});

test.each(['http', 'https'])("goes through the user's %s proxy", async (scheme) => {
  const { identity, environment } = await trusted();
  const seen: unknown[] = [];
  const note = ({ url, headers }: http.IncomingMessage) =>
    seen.push([url, headers['proxy-authorization']]);
  const server: http.Server =
    scheme === 'http' ? http.createServer() : https.createServer(identity);

  server.on('request', (request, response) => (note(request), response.end('relayed')));
  server.on('connect', (request, socket) => {
    note(request);
    socket.end('HTTP/1.1 200 OK\r\n\r\ngreeting');
  });

  const ALL_PROXY = `${scheme}://me:p%40ss@127.0.0.1:${await listen(server)}`;
  const { exchange } = await start({
    environment: { ...environment, ALL_PROXY, NO_PROXY: 'direct.test' },
  });
  const port = await serve((request, response) => (note(request), response.end()));
  const credentials = `Basic ${btoa('me:p@ss')}`;

  expect(await exchange(get('http://a.test/x'))).toMatch(/relayed$/);
  expect(await exchange(tunnelTo('a.test:443'))).toMatch(/Established\r\n\r\ngreeting$/);
  await exchange(get(`http://direct.test:${port}/exempt`));
  await exchange(get(`http://localhost:${port}/local`));

  expect(seen).toEqual([
    ['http://a.test/x', credentials],
    ['a.test:443', credentials],
    ['/exempt', undefined],
    ['/local', undefined],
  ]);
  expect(lookups).toEqual(['direct.test']);
});

test.each([get('http://a.test/'), tunnelTo('a.test:443')])(
  "keeps the password out of a refusal by the user's proxy: %j",
  async (request) => {
    const port = await listen(
      net.createServer((socket) => socket.resume().end('HTTP/1.1 407 secret\r\n\r\nsecret')),
    );
    const { exchange } = await start({ environment: { ALL_PROXY: `me:secret@127.0.0.1:${port}` } });
    const answer = await exchange(request);

    expect(answer).toMatch(/^HTTP\/1.1 502 .*status 407/);
    expect(answer).not.toContain('secret');
  },
);
