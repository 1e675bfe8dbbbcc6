import { describe, expect, test } from '@jest/globals';
import { FileConfiguration } from '../../../../src/adapters/local/config/file-configuration.js';
import { readServers } from '../../../../src/adapters/local/config/server-entries.js';
import { fillIn } from '../../../../src/domain/tools/mcp/variables.js';
import { useTemporaryHome } from '../../../support/temporary-home.js';

const place = useTemporaryHome();
const url = 'https://a.test/mcp';
const npx = { transport: 'stdio', command: 'npx', args: ['-y', 'notes'] };

const read = (entry: unknown, owner: 'user' | 'project' = 'user') =>
  readServers({ a: entry }, owner, (path) => path.join('.'));

describe("an entry in another agent's spelling", () => {
  test.each<[object, object]>([
    [
      { type: 'streamableHttp', url },
      { transport: 'http', url },
    ],
    [
      { transport: 'streamable_http', serverUrl: url },
      { transport: 'http', url },
    ],
    [
      { type: 'remote', url, enabled: true, oauth: false },
      { transport: 'http', url },
    ],
    [
      { httpUrl: url, trust: true, timeout: 5000 },
      { transport: 'http', url },
    ],
    [{ transport: { type: 'SSE', url } }, { transport: 'sse', url }],
    [
      { url, oauth: { clientId: 'c', scope: 'a b' } },
      { oauth: { clientId: 'c', scopes: ['a', 'b'] } },
    ],
    [
      { type: 'local', command: ['npx', '-y', 'notes'], environment: { A: 1 } },
      { ...npx, env: { A: '1' } },
    ],
    [{ command: { path: 'npx', args: ['-y', 'notes'], env: null }, settings: {} }, npx],
    [{ command: 'npx -y notes', autoApprove: ['x'], tools: ['*'] }, npx],
    [
      { command: '"/My Apps/run" --in \'a b\'' },
      { command: '/My Apps/run', args: ['--in', 'a b'] },
    ],
    [
      { command: 'C:\\Program Files\\run.exe' },
      { command: 'C:\\Program Files\\run.exe', args: [] },
    ],
    [
      { url, disabledTools: [], excludeTools: ['a'], tools: 'b, c' },
      { disabledTools: ['a'], enabledTools: ['b', 'c'] },
    ],
    [{ url, tools: [{ name: 'a', description: 'Does.' }] }, { enabledTools: undefined }],
    [
      { command: 'x', args: [80, true], cwd: 'sub' },
      { args: ['80', 'true'], cwd: 'sub' },
    ],
  ])('%j', (entry, server) => {
    expect(read(entry)).toMatchObject({ servers: [server], warnings: [] });
    expect(read(entry).servers[0]?.source?.written).toEqual(entry);
  });

  test.each([{ disabled: true }, { enabled: false }, { disabled: 'true' }])('%j is off', (off) => {
    expect(read({ type: 'unheard-of', ...off })).toEqual({ servers: [], warnings: [] });
  });

  test('is told of the keys that have no effect', () => {
    expect(read({ command: 'x', arg: [], envFile: '.env' }).warnings).toEqual([
      expect.stringMatching(/a.arg is unknown.*"args"/),
      expect.stringMatching(/a.envFile is ignored/),
    ]);
  });
});

test.each<[unknown, RegExp]>([
  ['npx', /line 3: "mcpServers.bad" must be an object/],
  [{}, /line 3: "mcpServers.bad" must have either/],
  [{ type: 'sse', command: 'x' }, /line 4: "mcpServers.bad.type" must be "stdio"/],
  [{ serverUrl: 'ftp://secret' }, /line 4: "mcpServers.bad.serverUrl" must be an http/],
  [{ command: 'x', environment: { A: [] } }, /line 6: "mcpServers.bad.environment.A" must be text/],
  [{ excludeTools: { a: true }, url }, /line 4: "mcpServers.bad.excludeTools" must be a list/],
  [{ command: 'cd sub && run' }, /line 4: "mcpServers.bad.command" is a line for a shell/],
])('the bad entry %j costs only itself', async (bad, message) => {
  place.write('config.json', { mcpServers: { bad, good: { command: 'x' } } });

  const { mcpServers, warnings } = await new FileConfiguration().load(place.environment());

  expect(mcpServers.map(({ problem }) => problem)).toEqual([
    expect.stringMatching(message),
    undefined,
  ]);
  expect(warnings).toEqual([]);
});

test('a reference to a variable is not masked as if it were the secret', async () => {
  place.write('config.json', {
    mcpServers: { a: { command: 'x', env: { TOKEN: '${NOTES_TOKEN}' } } },
  });

  expect((await new FileConfiguration().load(place.environment())).secrets).toEqual([]);
});

describe('variables', () => {
  const own = { HOST: 'a.test', EMPTY: '', PLAIN: 'plain-value', OPENAI_API_KEY: 'provider-key' };

  async function fill(entry: object, owner?: 'project') {
    let readings = 0;

    const filled = await fillIn(read(entry, owner).servers[0]!, {
      folder: '/work/app',
      userHome: '/home/me',
      own,
      async ofCommands() {
        readings += 1;

        return { HOST: own.HOST, FROM_PROFILE: 'exported' };
      },
    });

    return { ...filled, readings };
  }

  test.each([
    ['${HOST}/${env:HOST}/{env:HOST}', 'a.test/a.test/a.test'],
    ['${UNSET:-a b}${EMPTY:-c}${EMPTY}${UNSET:-${HOST}}', 'a bca.test'],
    ['${workspaceFolder}${/}${workspaceFolderBasename}', '/work/app/app'],
    ['${PWD}:/workspace', '/work/app:/workspace'],
    ['~/notes', '/home/me/notes'],
    ['${FROM_PROFILE}', 'exported'],
    ['$HOST', 'a.test'],
    ['$UNSET', '$UNSET'],
    ['$${HOST} ${1%.*} a~b', '${HOST} ${1%.*} a~b'],
  ])('%s is %s', async (text, value) => {
    expect((await fill({ command: 'x', env: { A: text } })).server).toMatchObject({
      env: { A: value },
    });
  });

  test.each([
    ['sh -c', 'x=1; echo ${x} ${y:-2} ${HOST}', 'x=1; echo ${x} ${y:-2} a.test'],
    ['/bin/bash -lc', 'HOST=${HOST}:80 && run ${HOST}', 'HOST=a.test:80 && run ${HOST}'],
    ['wsl sh -c', 'for F in *; do cat ${PWD}/${F}; done', 'for F in *; do cat ${PWD}/${F}; done'],
    ['sh -c', 'cd ${workspaceFolder}', 'cd /work/app'],
    ['node -e', 'log(`${port}`)', 'log(`${port}`)'],
    ['docker run -e', 'HOST=${HOST};${HOST}', 'HOST=a.test;a.test'],
  ])("a script's own stay as written: %s %s", async (start, script, filled) => {
    const [command, ...args] = start.split(' ');
    const { server } = await fill({ command, args: [...args, script] });

    expect(server.problem).toBeUndefined();
    expect(server).toMatchObject({ args: [...args, filled] });
  });

  test('wait for the login shell only if one is missing', async () => {
    expect(await fill({ url: 'https://${HOST}/mcp' })).toMatchObject({
      server: { url },
      readings: 0,
    });
  });

  test("an argument may use the entry's own, but a secret is left to the program", async () => {
    const { server } = await fill({
      command: 'mcp-remote',
      args: ['${PORT}', 'Authorization:${AUTH_HEADER}'],
      env: { PORT: 80, AUTH_HEADER: 'Bearer ${PLAIN}' },
    });

    expect(server).toMatchObject({ args: ['80', 'Authorization:${AUTH_HEADER}'] });
  });

  test.each([
    { url, headers: { Authorization: 'Bearer ${PLAIN}' } },
    { url: url + '?apiKey=${PLAIN}' },
    { url, oauth: { clientSecret: '${PLAIN}' } },
  ])('are secrets where they serve as one: %j', async (entry) => {
    expect((await fill(entry)).secrets).toEqual(['plain-value']);
  });

  test.each([
    ['${UNSET}', /^a needs the variable UNSET, which is not set/],
    ['${api_key}', /needs the variable api_key/],
    ['${toString}', /needs the variable toString/],
    ['${input:api-key}', /uses \$\{input:api-key\}, which only the program/],
  ])('%s is a problem', async (text, message) => {
    expect((await fill({ command: 'x', args: [text] })).server.problem).toMatch(message);
  });

  test("a provider's key goes to the user's own entry, and never to a project's", async () => {
    const entry = { command: 'x', env: { KEY: '${OPENAI_API_KEY}' } };
    const refused = await fill(entry, 'project');

    expect((await fill(entry)).server).toMatchObject({ env: { KEY: 'provider-key' } });
    expect(refused.server.problem).toMatch(/project's servers are not given/);
    expect(JSON.stringify(refused)).not.toContain('provider-key');
  });
});
