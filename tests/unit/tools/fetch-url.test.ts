import { expect, test } from '@jest/globals';
import { MemoryWeb } from '../../../src/adapters/memory/memory-web.js';
import { Failure } from '../../../src/domain/base/failure.js';
import type { Access, CallPermissions } from '../../../src/domain/permissions/access.js';
import { fetchUrlTool } from '../../../src/domain/tools/fetch-url.js';
import type { Workspace } from '../../../src/domain/workspace/workspace.js';
import { callTool } from '../../support/call-tool.js';

function setUp() {
  const web = new MemoryWeb();
  const asked: string[] = [];

  const authorize = async (access: Access) => {
    const url = access.type === 'fetch' ? access.url : '';

    asked.push(url);
    if (url.includes('refused')) throw new Failure('permission_denied', 'Refused.');
  };

  const context = { workspace: {} as Workspace, permissions: { authorize } as CallPermissions };

  return { web, asked, fetch: (url: string) => callTool(fetchUrlTool(web), { url }, context) };
}

test('a page comes with its address and status', async () => {
  const { web, fetch } = setUp();
  web.page('https://a.test/', '# Title\r\n\x1b[2Jtext');

  expect(await fetch('https://a.test')).toMatchObject({
    content: 'https://a.test/ (HTTP 200)\n\n# Title\ntext',
    failed: false,
  });
});

test('an error status fails the call and shows what the server said', async () => {
  const { web, fetch } = setUp();
  web.page('https://a.test/', 'No such page', 404);

  expect(await fetch('https://a.test/')).toMatchObject({
    content: 'https://a.test/ (HTTP 404)\n\nNo such page',
    failed: true,
  });
});

test.each(['file:///project/a.txt', 'ftp://a.test/', 'data:,a', 'a.test/page', ''])(
  '%j is refused before anything is asked',
  async (url) => {
    const { asked, fetch } = setUp();

    await expect(fetch(url)).rejects.toMatchObject({ code: 'invalid_input' });
    expect(asked).toEqual([]);
  },
);

test('a redirect asks again only for another host', async () => {
  const { web, asked, fetch } = setUp();
  web.redirect('https://a.test/1', '2').redirect('https://a.test/2', '//b.test/3');
  web.page('https://b.test/3', 'there');

  expect((await fetch('https://a.test/1')).content).toBe('https://b.test/3 (HTTP 200)\n\nthere');
  expect(asked).toEqual(['https://a.test/1', 'https://b.test/3']);
});

test.each(['https://refused.test/', 'file:///project/a.txt'])(
  'a redirect to %s is not followed',
  async (location) => {
    const { web, fetch } = setUp();
    web.redirect('https://a.test/', location);

    await expect(fetch('https://a.test/')).rejects.toThrow(/Refused|not a web address/);
    expect(web.requests).toEqual(['https://a.test/']);
  },
);

test('a loop of redirects ends', async () => {
  const { web, fetch } = setUp();
  web.redirect('https://a.test/', '/');

  await expect(fetch('https://a.test/')).rejects.toThrow('more than 10 times');
});
