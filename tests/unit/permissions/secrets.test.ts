import { expect, test } from '@jest/globals';
import { isSecretFile, secretValues } from '../../../src/domain/permissions/secrets.js';

const words = (text) => text.trim().split(/\s+/);

test.each(
  words(`
    /p/.env /p/api/.env.local /p/.ENV.production /p/.env-prod /p/prod.env /p/.envrc /p/.env.bak
    /p/.env~ /p/.git/config /p/.yarnrc.yml /p/.mcp.json /p/prod.tfvars /p/privkey
    /p/id_rsa /p/deploy/id_ed25519_ci /p/tls/server.key /p/privkey.pem /p/app.p12 /p/.npmrc
    /u/.netrc /u/.ssh /u/.ssh/config /u/.aws/credentials /u/.docker/config.json /u/.bash_history
    /p/terraform.tfstate.backup /p/service-account-prod.json /p/config/secrets.yml /proc/self/environ
    /p/tls/example.com.key /p/.env2 /p/#.env# /p/deploy_key /p/ci_ed25519 /u/.berth/writes/1
    /u/.berth/server-token
    /u/.berth/config.json /u/.berth/credentials.json C:\\p\\.env. C:\\Users\\u\\.ssh\\known_hosts`),
)('%s holds secrets', (path) => {
  expect(isSecretFile(path, '/u/.berth')).toBe(true);
});

test.each(
  words(`
    /p/.env.example /p/.env.local.sample /p/example.env /p/.env.template /p/.env.d.ts /p/env.ts
    /p/.env/lib/site.py /p/id_rsa.pub /p/public.pem /p/cert.pem /p/src/token.ts /p/src/secrets.ts
    /p/.env.example.local /p/secrets.example.json /p/ci_ed25519.pub /u/.berth-old/config.json
    /p/.environment.ts /p/.envoy.yaml
    /p/keyboard.json /p/package.json /p/.berth/config.json /u/.berth/AGENTS.md /p/docs/ssh/keys.md`),
)('%s holds none', (path) => {
  expect(isSecretFile(path, '/u/.berth')).toBe(false);
});

test.each(
  words(`
    GITHUB_TOKEN AWS_SECRET_ACCESS_KEY STRIPE_KEY PGPASSWORD DB_PASS MYSQL_PWD GH_PAT SENTRY_DSN
    npm_config__authToken SLACK_WEBHOOK_URL SECRET_KEY_BASE apiKey GITHUB_TOKEN_2
    GH_TOKEN2 ENCRYPTIONKEY VAULT_SECRET_ID AZURE_STORAGE_CONNECTION_STRING`),
)('the value of %s is secret', (name) => {
  expect(secretValues({ [name]: 'value' })).toEqual(['value']);
});

test.each(
  words(`
    KEYBOARD PWD OLDPWD PATH GIT_AUTHOR_NAME SSH_AUTH_SOCK TOKENIZERS_PARALLELISM MAX_TOKENS MONKEY
    PASSWORD_STORE_DIR NEXT_PUBLIC_MAPS_KEY AUTH_URL GIT_ASKPASS TOKEN_FILE CACHE_KEY SORT_KEY`),
)('the value of %s is not', (name) => {
  expect(secretValues({ [name]: 'value' })).toEqual([]);
});

test('a path to credentials is no secret, but the password in an address is', () => {
  const environment = {
    GOOGLE_APPLICATION_CREDENTIALS: '/home/u/key.json',
    AWS_SECRET_ACCESS_KEY: '/Kq3dummy/0123456789',
    DATABASE_URL: 'postgres://app:dummy-Plum-1@db.example/app',
  };

  expect(secretValues(environment)).toEqual(['/Kq3dummy/0123456789', 'dummy-Plum-1']);
});

test("an address's password is secret in its decoded form too", () => {
  expect(secretValues({ DB: 'postgres://u:dummy%40pw%@db' })).toEqual(['dummy%40pw%', 'dummy@pw%']);
});
