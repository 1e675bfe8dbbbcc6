import { once } from 'node:events';
import { chmodSync, existsSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { dirname, join } from 'node:path';
import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers/promises';
import { describe, expect, test } from '@jest/globals';
import { HostPaths } from '../../../src/adapters/host/socket/host-paths.js';
import { SocketLink } from '../../../src/adapters/host/socket/socket-link.js';
import { socketHosts } from './sockets.js';

const newHost = socketHosts();
const modeOf = (path: string) => statSync(path).mode & 0o777;

function framed(body: string | object) {
  const bytes = Buffer.from(typeof body === 'string' ? body : JSON.stringify(body));
  const header = Buffer.alloc(4);

  header.writeUInt32BE(bytes.length);

  return Buffer.concat([header, bytes]);
}

const request = (method: string, frame = 1) =>
  framed({ jsonrpc: '2.0', id: 1, method, params: {}, frame });

describe("the host's socket", () => {
  test.each([
    ['a short home', 'home'],
    ['a home too long for a socket', 'h'.repeat(120)],
  ])('is private, with %s', async (_name, folder) => {
    const { paths, client, listener } = await newHost({}, folder);
    const address = (await paths.address())!;

    expect([modeOf(dirname(address)), modeOf(address)]).toEqual([0o700, 0o600]);
    expect(await client.list({})).toEqual({ sessions: [] });

    listener.close();
    expect(existsSync(address)).toBe(false);
  });

  test('is the same however the home is spelled', async () => {
    const { paths } = await newHost({}, 'h'.repeat(120));
    const alias = join(dirname(paths.home), 'alias');

    symlinkSync(paths.home, alias);

    expect(await new HostPaths(alias).address()).toBe(await paths.address());
  });

  test.each(['socket', 'folder'])('is not used if others have access to its %s', async (what) => {
    const { paths, client } = await newHost();
    const address = (await paths.address())!;

    chmodSync(what === 'socket' ? address : dirname(address), 0o777);

    await expect(client.list({})).rejects.toMatchObject({ code: 'host_unsafe' });
  });

  test('is not used if it belongs to another user', async () => {
    const { paths } = await newHost();
    const { getuid } = process;

    process.getuid = () => getuid!() + 1;

    try {
      await expect(paths.address()).rejects.toThrow('belongs to another user');
    } finally {
      process.getuid = getuid;
    }
  });

  test('comes back after it has been removed', async () => {
    const { paths, core, client } = await newHost();

    writeFileSync(paths.hostLock, '');
    rmSync((await paths.address())!);
    await core.clock.advance(2000);
    while (!(await paths.address())) await setImmediate();

    expect(await client.list({})).toEqual({ sessions: [] });
  });

  test.each([
    ['text', Buffer.from('GET / HTTP/1.1\r\n\r\n')],
    ['a frame that is no JSON', framed('{"key": secret')],
    ['an empty frame', framed('')],
    ['a frame that is no JSON-RPC', framed({ jsonrpc: '2.0', frame: 1 })],
    ['a frame out of turn', request('host/status', 2)],
    ['an oversized frame', framed('x'.repeat(10_001))],
  ])('closes only the link that sends %s', async (_name, bytes) => {
    const { paths, client, core } = await newHost({ hostFrameBytes: 10_000 });
    const socket = connect((await paths.address())!).on('error', () => {});

    await client.connect();
    socket.resume().write(bytes);
    await new Promise((resolve) => socket.on('close', resolve));

    expect(await client.list({})).toEqual({ sessions: [] });
    expect(JSON.stringify(core.logger)).not.toContain('secret');
  });

  test('answers a frame of just the largest size', async () => {
    const { paths } = await newHost({ hostFrameBytes: 10_000 });
    const socket = connect((await paths.address())!);

    socket.write(framed(request('host/status').subarray(4).toString().padEnd(10_000)));

    const [bytes] = await once(socket, 'data');
    socket.destroy();

    expect(bytes.toString()).toContain('"pid":7');
  });

  test('is closed on a reader that leaves more than two frames unwritten', () => {
    const socket = new Duplex({ read() {}, write() {} });
    const link = new SocketLink(socket as Socket, 100);

    for (let frame = 0; frame < 2; frame += 1) link.send('x'.repeat(96));
    expect(socket.destroyed).toBe(false);

    link.send('x');
    expect(socket.destroyed).toBe(true);
  });

  test('tells a client of the same version and an older protocol to restart', async () => {
    const { paths } = await newHost();
    const socket = connect((await paths.address())!);
    const params = { protocol: 1, version: '1.0.0', peerId: 'a' };

    socket.write(framed({ jsonrpc: '2.0', id: 1, method: 'host/hello', params, frame: 1 }));

    const [bytes] = await once(socket, 'data');
    socket.destroy();

    expect(bytes.toString()).toMatch(/1\.0\.0.*1\.0\.0.*upgraded, so restart it/);
  });

  test.each([
    ['host/status', { result: { pid: 7, protocol: 7, clients: 0 } }],
    ['session/list', { error: { code: -32601 } }],
    ['host/hello', { error: { data: { code: 'host_protocol' } } }],
  ])('answers %s, sent byte by byte before any hello', async (method, answer) => {
    const { paths } = await newHost();
    const socket = connect((await paths.address())!);

    for (const byte of request(method))
      await new Promise((resolve) => socket.write(Buffer.of(byte), resolve));

    const [bytes] = await once(socket, 'data');
    socket.destroy();

    expect(JSON.parse(bytes.subarray(4).toString())).toMatchObject(answer);
  });
});
