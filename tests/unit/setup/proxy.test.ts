import { describe, expect, test } from '@jest/globals';
import { proxyFor } from '../../../src/domain/setup/proxy.js';

describe('a proxy', () => {
  test.each([
    ['localhost', 'http://localhost:81', false],
    ['localhost', 'http://127.0.0.1:81', true],
    ['a.test, .B.test', 'https://x.b.test', false],
    ['b.test', 'https://ab.test', true],
    ['*.b.test:443', 'https://x.b.test', false],
    ['b.test:80', 'https://b.test', true],
    ['127.0.0.0/8', 'http://127.1.2.3', false],
    ['127.0.0.0/99', 'http://127.1.2.3', true],
    ['::1', 'http://[::1]:81', false],
    ['10.0.0.0/9', 'http://10.128.0.1', true],
    ['fd00::/8', 'http://[fd12::1]', false],
    ['fd00::/8', 'http://[fe80::1]', true],
    ['::/0', 'http://127.0.0.1', true],
    ['*', 'https://b.test', false],
  ])('with NO_PROXY=%s is used for %s: %s', (NO_PROXY, url, isUsed) => {
    expect(Boolean(proxyFor(new URL(url), { ALL_PROXY: 'proxy.test:1', NO_PROXY }))).toBe(isUsed);
  });

  test('of a kind that is not supported is never bypassed silently', () => {
    const environment = { ALL_PROXY: 'socks5://proxy.test:1' };

    expect(() => proxyFor(new URL('https://b.test'), environment)).toThrow(/SOCKS/);
  });
});
