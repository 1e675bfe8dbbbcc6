import * as fs from 'node:fs';
import type { ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../src/adapters/local/config/file-configuration.js';
import { Deferred } from '../../../src/domain/base/async.js';
import { Redactor } from '../../../src/domain/base/text/redactor.js';
import { isSecretFile } from '../../../src/domain/permissions/secrets.js';
import type { Environment, McpServer } from '../../../src/ports/configuration.js';
import type { McpConnection } from '../../../src/ports/mcp.js';
import { realMcp } from '../../support/mcp.js';
import { type OAuthServer, oauthServers } from '../../support/oauth-server.js';

const startServer = oauthServers();
const connections: McpConnection[] = [];
const NEVER = new AbortController().signal;

let home: string;
let server: OAuthServer;

beforeEach(async () => {
  home = fs.mkdtempSync(join(tmpdir(), 'berth-'));
  server = await startServer();
});

afterEach(async () => {
  await Promise.all(connections.splice(0).map((connection) => connection.close()));
  fs.rmSync(home, { recursive: true });
});

const storedFiles = () =>
  fs
    .readdirSync(home, { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.json'))
    .map((name) => join(home, name));

const callbackOf = (link: string) => new URL(link).searchParams.get('redirect_uri')!;

/** Shares nothing with another but the home, as a process of its own would. */
function session(entry: McpServer = server.entry(), environment: Environment = {}) {
  const redactor = new Redactor();
  const mcp = realMcp({}, environment, { home, redactor });
  const links: string[] = [];

  return {
    redactor,
    links,
    logout: () => mcp.signIns.logout(entry),
    hasChanged: () => mcp.signIns.hasChanged(entry),

    login: (browse: (link: string) => unknown = fetch, signal = NEVER) =>
      mcp.signIns.login(
        entry,
        (link) => {
          links.push(link);
          // The port may close before the browser has read its page.
          Promise.resolve(browse(link)).catch(() => {});
        },
        signal,
      ),

    async connect() {
      const connection = mcp.connection(entry, {
        onLog: () => {},
        onLost: () => {},
        onToolsChanged: () => {},
        onElicitation: async () => ({ action: 'cancel' }),
      });

      connections.push(connection);
      await connection.open();

      return (tool = 'whoami') =>
        connection.call({ tool, arguments: {}, onProgress: () => {} }, NEVER);
    },
  };
}

async function signedIn(entry?: McpServer) {
  const user = session(entry);

  await user.login();

  return { ...user, call: await user.connect() };
}

test.each(['http', 'sse'] as const)(
  'over %s a refusal names the remedy and starts nothing, and the remedy works',
  async (transport) => {
    const user = session(server.entry(transport));

    await expect(user.connect()).rejects.toThrow('run `/mcp login tracker`');
    expect(server.requests.filter((request) => !/\/(mcp|sse)$/.test(request))).toEqual([]);
    expect(fs.readdirSync(home)).toEqual([]);

    await user.login();
    await (
      await user.connect()
    )();

    expect(server.calls).toEqual(['whoami']);
  },
);

test('the remedy is named too if the server first refuses the old greeting', async () => {
  server.overrides = {
    '/mcp': (response) => {
      server.overrides = {};
      response.writeHead(400).end();
    },
  };

  await expect(session().connect()).rejects.toThrow('run `/mcp login tracker`');
});

test('tokens are stored privately, as a secret file that every session masks', async () => {
  await session().login();

  const [file = ''] = storedFiles();
  const { secrets } = await new FileConfiguration().load({ BERTH_HOME: home });

  expect(fs.statSync(file).mode & 0o777).toBe(0o600);
  expect(isSecretFile(file, home)).toBe(true);
  expect(secrets).toEqual(expect.arrayContaining(server.issued));
});

test('stray requests and a wrong state do not end the wait, and the port closes after it', async () => {
  const user = session();
  const statuses: number[] = [];

  await user.login(async (link) => {
    for (const stray of ['/favicon.ico', '?code=x&state=<b>', '?error=access_denied']) {
      statuses.push((await fetch(new URL(stray, callbackOf(link)))).status);
    }

    await fetch(link);
  });

  expect(statuses).toEqual([404, 404, 404]);
  await expect(fetch(callbackOf(user.links[0]!))).rejects.toThrow();
});

test('a cancel closes the port', async () => {
  const user = session();
  const stop = new AbortController();

  await expect(user.login(() => stop.abort(), stop.signal)).rejects.toThrow('cancelled');
  await expect(fetch(callbackOf(user.links[0]!))).rejects.toThrow();
});

test.each([
  [
    { code: '', error: 'access_denied', error_description: 'Not today' },
    /access_denied: Not today/,
  ],
  [{ iss: 'https://other.invalid' }, /issuer/i],
])('the answer %j is named, and leaves the earlier sign-in', async (answer, cause) => {
  const user = await signedIn();

  server.answer = answer;
  await expect(user.login()).rejects.toThrow(cause);
  await user.call();

  expect(server.tokenRequests).toHaveLength(1);
});

test.each([
  [{ authorization_endpoint: 'file:///etc/hosts' }, /does not start with http/],
  [{ issuer: 'https://other.invalid' }, /issuer/i],
  [{ registration_endpoint: undefined }, /clientId/],
])('with the metadata %j there is no link, and the cause is named', async (metadata, cause) => {
  const user = session();

  server.metadata = metadata;
  await expect(user.login()).rejects.toThrow(cause);

  expect(user.links).toEqual([]);
});

test('a code is sent once, so that the first refusal is the one that is named', async () => {
  const errors = ['invalid_client', 'invalid_grant'];

  server.overrides = {
    '/token': (response) => response.writeHead(400).end(JSON.stringify({ error: errors.shift() })),
  };

  await expect(session().login()).rejects.toThrow('invalid_client');
  expect([errors, storedFiles()]).toEqual([['invalid_grant'], []]);
});

test('a server that describes another address is not said to lack a client', async () => {
  const described = { resource: `${server.origin}/other`, authorization_servers: [server.origin] };

  server.metadata = { registration_endpoint: undefined };
  server.overrides = { '/resource': (response) => response.end(JSON.stringify(described)) };

  await expect(session().login()).rejects.toThrow(/other does not match/);
});

test('a client that was registered in advance is used with its secret, scopes and port', async () => {
  const other = await startServer();
  const callbackPort = Number(new URL(other.origin).port);
  const oauth = { clientId: 'mine', clientSecret: 'hush-hush', scopes: ['a', 'b'], callbackPort };
  const user = session({ ...server.entry(), oauth });

  await expect(user.login()).rejects.toThrow(/could not listen.*EADDRINUSE/);
  other.http.close();
  await user.login();

  expect(Object.fromEntries(new URL(user.links[0]!).searchParams)).toMatchObject({
    scope: 'a b',
    redirect_uri: `http://localhost:${callbackPort}/callback`,
  });
  expect(server.tokenRequests[0]!.authorization).toBe(`Basic ${btoa('mine:hush-hush')}`);
  expect(server.requests).not.toContain('POST /register');
});

test("an older server's issuer may have a path of its own, but no other origin", async () => {
  server.overrides = { '/resource': (response) => response.writeHead(404).end() };
  server.metadata = { issuer: `${server.origin}.invalid/oauth` };
  await expect(session().login()).rejects.toThrow(/issuer/i);

  server.metadata = { issuer: `${server.origin}/oauth` };
  server.answer = { iss: `${server.origin}/oauth` };

  const { call } = await signedIn();

  server.accessTokens.clear();
  await call();
});

test('a server with its own Authorization header is left alone', async () => {
  const user = session({ ...server.entry(), headers: { AUTHORIZATION: 'Bearer mine' } });

  await session().login();

  await expect(user.connect()).rejects.toThrow(/401.*token in its headers/);
  await expect(user.login()).rejects.toThrow('has an Authorization header');
});

test('a token belongs to an address, whatever its name', async () => {
  await session().login();
  await session({ ...server.entry(), name: 'renamed' }).connect();

  await expect(
    session({ ...server.entry(), url: `${server.origin}/other` }).connect(),
  ).rejects.toThrow('wants the user to sign in');
});

test('a redirect takes no token to another server', async () => {
  const other = await startServer();
  const user = await signedIn();
  const redirect = (path: string) => ({
    [path]: (response: ServerResponse) =>
      response.writeHead(307, { location: other.origin + path }).end(),
  });

  server.accessTokens.clear();
  server.overrides = redirect('/token');
  await expect(user.call()).rejects.toThrow('could not be renewed');

  server.overrides = redirect('/mcp');
  await expect(user.connect()).rejects.toThrow();

  expect(other.requests).toEqual([]);
});

test('sessions that renew at once spend the refresh token once, and all mask the new tokens', async () => {
  const first = await signedIn();
  const second = session();
  const call = await second.connect();

  server.accessTokens.clear();
  await Promise.all([first.call(), first.call(), call(), call()]);

  expect(server.tokenRequests).toHaveLength(2);
  expect(server.calls).toHaveLength(4);
  for (const { redactor } of [first, second])
    expect(redactor.text(server.issued.join())).not.toContain('-');
});

test('a token is renewed before it expires', async () => {
  server.lifeSeconds = 1e-6;
  await session().login();
  server.lifeSeconds = 3600;
  await session().connect();

  expect(server.tokenRequests[1]!.form.get('resource')).toBe(server.origin);
});

test('a renewal is stored although its connection closes meanwhile', async () => {
  const user = await signedIn();
  const asked = new Deferred<ServerResponse>();

  server.accessTokens.clear();
  server.overrides = { '/token': asked.resolve };
  user.call().catch(() => {});

  const response = await asked.promise;
  const closing = connections[0]!.close();

  response.end(
    JSON.stringify({ access_token: 'a', refresh_token: 'the-only-one', token_type: 'Bearer' }),
  );
  await closing;

  expect(fs.readFileSync(storedFiles()[0]!, 'utf8')).toContain('the-only-one');
});

test('an outage of the authorization server does not cost the sign-in, and a refusal does', async () => {
  const user = await signedIn();

  server.accessTokens.clear();
  server.overrides = { '/token': (response) => response.writeHead(503).end() };
  await expect(user.call()).rejects.toThrow('could not be renewed');

  server.overrides = {};
  const call = await user.connect();

  server.accessTokens.clear();
  server.refreshTokens.clear();
  await expect(call()).rejects.toThrow(/expired.*\/mcp login tracker/);

  expect(server.tokenRequests).toHaveLength(3);
});

test.each(['http', 'sse'] as const)(
  'over %s a call that needs more scope is not repeated, and any later sign-in asks for both',
  async (transport) => {
    const user = await signedIn(server.entry(transport));
    const terminal = session(server.entry(transport));

    await expect(user.call('write')).rejects.toThrow(/wider access \(write\).*\/mcp login/);
    await user.call();
    expect(await user.hasChanged()).toBe(false);

    await terminal.login();

    expect(new URL(terminal.links[0]!).searchParams.get('scope')).toBe('read write');
    expect(server.calls).toEqual(['whoami']);
    expect(await user.hasChanged()).toBe(true);
  },
);

test('a damaged file is named, costs only its server, and is mended by a sign-in', async () => {
  const user = session();

  await user.login();
  fs.truncateSync(storedFiles()[0]!, 40);
  await signedIn((await startServer()).entry());

  await expect(user.connect()).rejects.toThrow(/\.json is damaged.*\/mcp login/);
  await user.login();
  await user.connect();
});

test('signing out removes the tokens, also for a connection that is open', async () => {
  const user = await signedIn();

  expect([await session().logout(), await session().logout()]).toEqual([true, false]);
  expect(storedFiles()).toEqual([]);
  await expect(user.call()).rejects.toThrow('wants the user to sign in');
});

test('each request of a sign-in goes through the proxy that is named for its host', async () => {
  const proxy = await startServer();
  const user = session(server.entry(), { HTTP_PROXY: proxy.origin, NO_PROXY: '127.0.0.1' });

  server.metadata = { registration_endpoint: 'http://accounts.invalid/register' };
  await user.login();

  expect(proxy.requests).toEqual(['POST /register']);
});

test("a project's entry has a sign-in of its own, also for an address of the user's", async () => {
  const source = { owner: 'project', place: '.mcp.json, line 1', written: {} } as const;
  const projects = session({ ...server.entry(), source });

  await session().login();
  await expect(projects.connect()).rejects.toThrow(/sign/i);
  await projects.login();

  expect(storedFiles()).toHaveLength(2);
});
