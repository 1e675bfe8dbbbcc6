import { expect, test } from '@jest/globals';
import { cacheVariables } from '../../../../src/adapters/local/sandbox/caches.js';
import { withToolSettings } from '../../../../src/adapters/local/sandbox/toolchains.js';

const onUnix = process.platform === 'win32' ? test.skip : test;

onUnix("Go and Maven write to the own caches, and read the user's", () => {
  const given = { HOME: '/no/home', GOPATH: '/no/go:/b', GOPROXY: 'off', MAVEN_OPTS: '-Xmx1g' };

  expect(cacheVariables('/own', given)).toMatchObject({
    GOMODCACHE: '/own/go/pkg/mod',
    GOPROXY: 'file:///no/go/pkg/mod/cache/download,off',
    MAVEN_OPTS:
      '-Xmx1g -Dmaven.repo.local=/own/maven -Dmaven.repo.local.tail=/no/home/.m2/repository',
  });
  expect(cacheVariables('/own caches', given).MAVEN_OPTS).toBe('-Xmx1g');
});

test("the sandbox's proxy takes the place of a tool's own", () => {
  const proxy = 'http://127.77.0.1:81';
  const given = { npm_config_proxy: 'http://office', NO_PROXY: '*', GRADLE_OPTS: '-Xmx1g' };

  expect(withToolSettings(given, proxy)).toMatchObject({
    npm_config_proxy: proxy,
    NO_PROXY: '',
    GRADLE_OPTS: expect.stringMatching(
      /^-Xmx1g .*-Dhttps.proxyHost=127.77.0.1 -Dhttps.proxyPort=81 /,
    ),
  });
});

test('npm and pip do not look for their own updates', () => {
  expect(withToolSettings({}, 'http://127.77.0.1:81')).toMatchObject({
    npm_config_update_notifier: 'false',
    PIP_DISABLE_PIP_VERSION_CHECK: '1',
  });
});
