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

test.each([
  [
    '.yarnrc',
    '"@auth:registry" "https://m/"\n"//m/:_authToken" x\n_auth "x"\n# _password x\nemail a@b',
    '"@auth:registry" "https://m/"\nemail a@b',
  ],
  [
    '.cargo/config.toml',
    '[registry]\ntoken = "x"\n[registries]\na = { index = "https://m/", token = "x" }',
    '[registry]\n[registries]\na = { index = "https://m/", token = "" }',
  ],
])('%s is no secret file, but tools do not see the tokens in it', (name, text, part) => {
  expect(publicPartOf(`/home/a/${name}`)?.(text)).toBe(part);
});
