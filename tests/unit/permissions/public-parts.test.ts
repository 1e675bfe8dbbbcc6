import { expect, test } from '@jest/globals';
import { publicPartOf } from '../../../src/domain/permissions/public-parts.js';
import { isSecretFile } from '../../../src/domain/permissions/secrets.js';

test.each([
  [
    '.m2/settings.xml',
    '<s><!-- old --><servers><server><value>x</value></server></servers><proxies/><url>https://a:x@m/</url><gpg.passphrase><![CDATA[<x]]></gpg.passphrase></s>',
    '<s><proxies/><url>https://m/</url></s>',
  ],
  ['.m2/settings.xml', '<s><servers><value>x</value>', '<s>'],
  [
    '.gradle/gradle.properties',
    'org.gradle.caching=true\nmavenPassword=x\nsigningKey=x\\\ny=\nsystemProp.https.proxyHost=office',
    'org.gradle.caching=true',
  ],
  ['.npmrc', 'https-proxy=http://office\nnoproxy=a\nfund=false', 'fund=false'],
  [
    '.yarnrc.yml',
    'npmScopes:\n  a:\n    npmAuthToken: x\n    npmRegistryServer: https://m/',
    'npmScopes:\n  a:\n    npmRegistryServer: https://m/',
  ],
])('of %s, tools see the settings and no sign-in', (name, text, part) => {
  expect(isSecretFile(`/home/a/${name}`)).toBe(true);
  expect(publicPartOf(`/home/a/${name}`)?.(text)).toBe(part);
});
