import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, test } from '@jest/globals';
import { servedModel, closeLater, modelsAt, until } from './served-model.js';
import { selfSigned } from './certificate.js';

const tls = selfSigned();

function authorityFile(): string {
  const folder = mkdtempSync(join(tmpdir(), 'berth-ca-'));
  closeLater(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, 'ca.pem'), tls.cert);

  return join(folder, 'ca.pem');
}

/** A proxy that answers every CONNECT with this status, or never, and tunnels to loopback. */
async function tunnelProxy(status?: number) {
  const tunnels: { request: IncomingMessage; socket: Socket }[] = [];
  const proxy = createServer().on('connect', (request, socket: Socket) => {
    tunnels.push({ request, socket });
    socket.on('error', () => undefined);
    if (status) socket.write(`HTTP/1.1 ${status} Said\r\n\r\n`);
    if (status !== 200) return void socket.resume();

    const upstream = connect(Number(request.url!.split(':')[1]), '127.0.0.1');
    socket.pipe(upstream.on('error', () => undefined)).pipe(socket);
    socket.on('close', () => upstream.destroy());
  });

  await new Promise<void>((resolve) => proxy.listen(0, '127.0.0.1', resolve));
  closeLater(() => {
    proxy.close();
    for (const { socket } of tunnels) socket.destroy();
  });

  return { proxy, tunnels, address: `127.0.0.1:${(proxy.address() as AddressInfo).port}` };
}

describe('connections', () => {
  test('a kept connection that the server has dropped is replaced unnoticed', async () => {
    const { ask, server } = await servedModel('openai-chat');

    await ask();
    server.sockets[0].destroy();

    expect((await ask()).stop).toBe('end');
    expect(server.connections).toBe(2);
  });

  test('a server that is not running is named, with what to check', async () => {
    const { failure, server } = await servedModel('openai-chat');
    await server.close();

    expect((await failure()).message).toMatch(/Could not reach local .*ECONNREFUSED.*is running/);
  });

  test('https to a plain server is explained', async () => {
    const { baseUrl } = await servedModel('openai-chat');
    const failure = await modelsAt('openai-chat', baseUrl.replace('http', 'https')).failure();

    expect(failure).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/https:\/\/\./),
    });
  });

  test("a base URL's query and trailing slash do no harm", async () => {
    const { server } = await servedModel('google');
    const urls: unknown[] = [];
    server.http.on('request', ({ url }) => urls.push(url));

    await modelsAt('google', `${server.url}/v1/?team=a`).ask();

    expect(urls).toEqual(['/v1/models/coder:streamGenerateContent?team=a&alt=sse']);
  });
});

describe('a private authority', () => {
  test('is a certificate error until it is configured', async () => {
    const { failure } = await servedModel('anthropic', undefined, { tls });

    expect(await failure()).toMatchObject({
      retryable: false,
      message: expect.stringMatching(/certificate.*NODE_EXTRA_CA_CERTS/),
    });
  });

  test.each(['NODE_EXTRA_CA_CERTS', 'SSL_CERT_FILE'])('is trusted through %s', async (name) => {
    const environment = { [name]: authorityFile() };
    const { ask } = await servedModel('anthropic', undefined, { tls, environment });

    expect((await ask()).stop).toBe('end');
  });
});

describe('a proxy', () => {
  test.each(['http://', ''])('written with "%s" gets plain requests', async (scheme) => {
    const [proxy, target] = [await servedModel('openai-chat'), await servedModel('openai-chat')];
    const environment = { HTTP_PROXY: proxy.server.url.replace('http://', `${scheme}me:p%40ss@`) };

    await modelsAt('openai-chat', target.baseUrl, { environment }).ask();

    expect(target.server.connections).toBe(0);
    expect(proxy.server.requests[0].headers).toMatchObject({
      host: new URL(target.baseUrl).host,
      'proxy-authorization': `Basic ${btoa('me:p@ss')}`,
    });
  });

  test('tunnels https once for many requests, and never sees the key', async () => {
    const { address, tunnels } = await tunnelProxy(200);
    const environment = { https_proxy: address, SSL_CERT_FILE: authorityFile() };
    const { ask, server } = await servedModel('openai-chat', undefined, { tls, environment });

    await ask();
    await ask();

    expect([tunnels.length, server.requests.length]).toEqual([1, 2]);
    expect(tunnels[0].request.headers.authorization).toBeUndefined();
  });

  test('does not make an untrusted certificate acceptable', async () => {
    const environment = { https_proxy: (await tunnelProxy(200)).address };
    const { failure } = await servedModel('openai-chat', undefined, { tls, environment });

    expect((await failure()).message).toMatch(/certificate .* through the proxy/);
  });

  test.each([
    ['hangs up', '', { code: 'model_unavailable', retryable: true }],
    ['speaks no HTTP', 'SSH-2.0\r\n\r\n', { message: expect.stringMatching(/does not speak/) }],
  ])('that %s is named as the cause', async (_, answer, expected) => {
    const { address, proxy } = await tunnelProxy();
    const environment = { HTTPS_PROXY: address };
    const { failure } = await servedModel('openai-chat', undefined, { tls, environment });

    proxy.on('connect', (_request, socket: Socket) => socket.end(answer));

    expect(await failure()).toMatchObject(expected);
  });

  test('that wants a password says so', async () => {
    const environment = { HTTPS_PROXY: (await tunnelProxy(407)).address };
    const { failure } = await servedModel('openai-chat', undefined, { tls, environment });

    expect((await failure()).message).toMatch(/proxy .*407.*password/);
  });

  test('gets a password as it was written', async () => {
    const { address, tunnels } = await tunnelProxy(200);
    const environment = { https_proxy: `me:50%@${address}`, SSL_CERT_FILE: authorityFile() };

    await (await servedModel('openai-chat', undefined, { tls, environment })).ask();

    expect(tunnels[0].request.headers['proxy-authorization']).toBe(`Basic ${btoa('me:50%')}`);
  });

  test('that hangs is left on abort', async () => {
    const { address, tunnels } = await tunnelProxy();
    const environment = { HTTPS_PROXY: address };
    const { failure } = await servedModel('openai-chat', undefined, { tls, environment });
    const controller = new AbortController();
    const outcome = failure({}, controller.signal);

    await until(() => tunnels.length);
    controller.abort();

    expect((await outcome).code).toBe('cancelled');
    await until(() => tunnels[0].socket.readableEnded);
  });
});
