import { once } from 'node:events';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { HttpWeb } from '../../../../src/adapters/local/web/http-web.js';
import { FakeClock } from '../../../../src/adapters/memory/fake-clock.js';
import { Deferred } from '../../../../src/domain/base/async.js';
import { DEFAULT_LIMITS } from '../../../../src/domain/base/limits.js';
import type { WebPage } from '../../../../src/ports/web.js';
import { startWebServer, type WebServer } from '../../../support/web-server.js';

const limits = { ...DEFAULT_LIMITS, fetchBytes: 100_000 };

let server: WebServer;
let clock: FakeClock;

beforeEach(async () => {
  server = await startWebServer();
  clock = new FakeClock();
});

afterEach(() => server.close());

async function get(url: string, environment = {}, signal = new AbortController().signal) {
  return (await new HttpWeb({ environment, limits, clock }).get(url, signal)) as WebPage;
}

/** An answer that starts and never ends. */
function stalled() {
  const started = new Deferred<{ closed: Promise<unknown> }>();
  const url = server.route((_request, response) => {
    response.write('a', () => started.resolve({ closed: once(response, 'close') }));
  });

  return { url, started: started.promise };
}

test('HTML becomes Markdown, and other text stays as it is', async () => {
  const html = '<html><h1>Title</h1></html>';

  expect((await get(server.serve(html, { 'content-type': 'Text/HTML' }))).text).toBe('# Title');
  expect((await get(server.serve(html))).text).toBe('# Title');
  expect((await get(server.serve(html, { 'content-type': 'text/plain' }))).text).toBe(html);
});

test.each([
  [
    'its header',
    Buffer.from('gr\xfcn \x80', 'latin1'),
    'text/plain; charset="ISO-8859-1"',
    'grün €',
  ],
  ['its markup', Buffer.from('<meta charset=shift_jis>\x93\xfa', 'latin1'), 'text/html', '日'],
  [
    'its byte-order mark',
    Buffer.from('\ufeffgrün', 'utf16le'),
    'text/plain; charset=utf-8',
    'grün',
  ],
  [
    'its XML declaration',
    Buffer.from('<?xml encoding="latin1"?>\xfc', 'latin1'),
    'text/xml',
    '<?xml encoding="latin1"?>ü',
  ],
  [
    'nothing else',
    Buffer.from('<meta charset=latin1>\xfc', 'latin1'),
    'text/plain; charset=nonsense',
    '<meta charset=latin1>\ufffd',
  ],
])("a page's encoding is told by %s", async (_name, bytes, type, expected) => {
  expect((await get(server.serve(bytes, { 'content-type': type }))).text).toBe(expected);
});

test.each([
  ['gzip', gzipSync],
  ['deflate', deflateSync],
  ['br', brotliCompressSync],
])('%s is decompressed, but only up to the limit', async (encoding, compress) => {
  const headers = { 'content-encoding': encoding };

  expect((await get(server.serve(compress('small'), headers))).text).toBe('small');

  const large = await get(server.serve(compress('a'.repeat(2_000_000)), headers));
  expect([large.text.length, large.truncated]).toEqual([100_000, true]);
});

test('a character set that is named as a compression is passed over', async () => {
  const url = server.serve('plain', { 'content-encoding': 'UTF-8' });

  expect((await get(url)).text).toBe('plain');
});

test('an unescaped redirect is read as UTF-8', async () => {
  const url = server.route(({ socket }) =>
    socket.end('HTTP/1.1 302 Found\r\nlocation: /é\r\n\r\n'),
  );

  expect(await get(url)).toEqual({ type: 'redirect', location: '/é' });
});

test('damaged compression is a failure', async () => {
  const url = server.serve('not gzip', { 'content-encoding': 'gzip' });

  await expect(get(url)).rejects.toMatchObject({ code: 'fetch_failed' });
});

test('a body past the limit is not waited for', async () => {
  const page = await get(server.route((_request, response) => response.write('a'.repeat(100_001))));

  expect([page.text.length, page.truncated]).toEqual([100_000, true]);
});

test('binary content is refused, by its type or by its bytes', async () => {
  const pdf = server.serve('%PDF', { 'content-type': 'application/pdf' });

  await expect(get(pdf)).rejects.toThrow('not text (application/pdf)');
  await expect(get(server.serve('a\0b'))).rejects.toThrow('not text');
});

test('a stalled answer times out, and its connection is closed', async () => {
  const { url, started } = stalled();
  const refusal = expect(get(url)).rejects.toThrow('within 30 s');

  const { closed } = await started;
  await clock.advance(30_000);

  await Promise.all([refusal, closed]);
});

test('a cancel closes the connection', async () => {
  const { url, started } = stalled();
  const turn = new AbortController();
  const refusal = expect(get(url, {}, turn.signal)).rejects.toMatchObject({ code: 'cancelled' });

  const { closed } = await started;
  turn.abort();

  await Promise.all([refusal, closed]);
});

test('proxy variables are honoured, with or without a scheme, and so is NO_PROXY', async () => {
  const proxy = await startWebServer();
  const url = server.serve('direct');
  proxy.serve('proxied');

  const pages = await Promise.all([
    get(url, { HTTP_PROXY: proxy.origin }),
    get(url, { all_proxy: proxy.origin.replace('http://', '') }),
    get(url, { HTTP_PROXY: proxy.origin, NO_PROXY: 'a.test, 127.0.0.1' }),
    get(url, { HTTPS_PROXY: proxy.origin }),
  ]).finally(proxy.close);

  expect(pages.map(({ text }) => text)).toEqual(['proxied', 'proxied', 'direct', 'direct']);
});
