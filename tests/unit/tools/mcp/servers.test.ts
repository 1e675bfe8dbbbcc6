import { expect, test } from '@jest/globals';
import { Deferred } from '../../../../src/domain/base/async.js';
import { calls, createCore, openOn } from '../../../support/core.js';
import { forever, says, tool, withServers } from './fixture.js';

const mute = { tools: [], start: forever };

test('nothing starts before the client knows the session', async () => {
  const core = createCore();

  await import('../../../../src/domain/tools/mcp/server-group.js');
  await openOn(core.runtime, { mcpServers: [core.mcp.add('a', { tools: [] })] });
  await core.clock.settle();

  expect(core.mcp.connected.size).toBe(0);
});

test('the first turn waits ten seconds at most, and names each failure to user and model', async () => {
  const { core, chat, offered, notices } = await withServers({
    good: { tools: [tool('b'), tool('a')], instructions: 'Prefer a.' },
    mute,
    dead: {
      tools: [],
      start(client) {
        client.onLog('Error: no licence\n  at main\nNode.js v20\n');
        client.onLost('It exited with code 1');
      },
    },
  });

  await chat.send('Hi.');
  await core.clock.advance(9999);
  expect(core.model.requests).toHaveLength(0);
  await core.clock.advance(1);

  expect(await chat.prompt('Again.')).toBe('end_turn');
  expect(offered()).toEqual(['mcp__good__a', 'mcp__good__b']);
  expect(notices()).toEqual([
    expect.stringMatching(/"dead" failed.*code 1.*no licence … Node.js v20/),
    expect.stringMatching(/"mute" is still starting/),
  ]);
  expect(JSON.stringify(core.model.requests[0])).toMatch(/dead.*no licence.*Prefer a.*mute/);
});

test('a slow server is in the first request, and a cancel does not wait for it', async () => {
  const started = new Deferred();
  const { core, chat, offered } = await withServers({
    slow: { tools: [tool('a')], start: () => started.promise },
  });
  const first = await chat.send('Hi.');

  await chat.cancel();
  expect(chat.outcomeOf(first)).toBe('cancelled');

  await chat.send('Again.');
  started.resolve();
  await core.clock.settle();
  expect(offered()).toEqual(['mcp__slow__a']);
});

test('a server that never answers is ended in time, and no timer is left', async () => {
  const { core, chat, notices } = await withServers({ mute });

  await core.clock.advance(120_000);
  await chat.prompt('Hi.');

  expect([core.mcp.connected.size, core.clock.pendingTimers]).toEqual([0, 0]);
  expect(notices()).toEqual([expect.stringContaining('did not answer within 120 s')]);
});

test("the editor's server replaces a configured one of its name, and all end with the session", async () => {
  const { core, chat, mcpServers } = await withServers({ mute });

  core.configurations.change({
    mcpServers: [core.mcp.add('mute', mute, { FROM: 'file' }), core.mcp.add('other', mute)],
  });

  const loaded = await core.load(chat, { mcpServers });

  await loaded.prompt('/mcp');
  expect([...core.mcp.connected.values()]).toEqual([
    mcpServers[0],
    expect.objectContaining({ name: 'other' }),
  ]);

  await loaded.handle.close();
  await core.clock.settle();
  expect([core.mcp.connected.size, core.clock.pendingTimers]).toEqual([0, 0]);
});

test('/mcp shows the servers and reconnects those that failed', async () => {
  let isMended = false;
  const start = () => isMended || Promise.reject(new Error('No `route`'));
  const { chat, offered } = await withServers({ flaky: { tools: [tool('a')], start } });

  await chat.prompt('/mcp');
  isMended = true;
  await chat.prompt('/mcp reconnect nobody');
  await chat.prompt('/mcp reconnect');
  await chat.prompt('Hi.');

  expect(chat.all('aside').map(({ text }) => text.split('\n')[0])).toEqual([
    '- `flaky` (stdio): failed. `` No `route`. ``',
    'There is no server `nobody`.',
    '- `flaky` (stdio): connected, 1 tool: `a`',
  ]);
  expect(offered()).toEqual(['mcp__flaky__a']);
});

test('a changed list of tools is in the next request', async () => {
  const tools = [
    tool('grow', (_call, client) => {
      tools.push(tool('grown'));
      client.onToolsChanged();

      return says('ok');
    }),
  ];
  const { core, chat, offered } = await withServers({ s: { tools } });

  core.model.script = [calls('mcp__s__grow', {}), 'Done.'];
  await chat.prompt('Go.');

  expect(offered()).toEqual(['mcp__s__grow', 'mcp__s__grown']);
});

test('too many tools are cut from the largest server, with a notice', async () => {
  const servers = {
    big: { tools: [...'abcde'].map((name) => tool(name)) },
    small: { tools: [tool('z')] },
  };
  const { chat, offered, notices } = await withServers(servers, { limits: { mcpTools: 3 } });

  await chat.prompt('Hi.');
  await chat.prompt('Again.');

  expect(offered()).toEqual(['mcp__big__a', 'mcp__big__b', 'mcp__small__z']);
  expect(notices()).toEqual([expect.stringContaining('only the first 2 of "big"')]);
});

test("the values of a server's environment are blanked out of all that it says", async () => {
  const env = { API_TOKEN: 'Bearer hunter22', PIN: '4711', ROOT: '/srv/shared/documents' };

  const { core, chat, results } = await withServers(
    {
      a: {
        tools: [
          { ...tool('t', () => says('hunter22 /srv/shared/documents')), description: 'hunter22' },
        ],
      },
      b: {
        tools: [],
        start: (client) => ['bad 4711 hunt', 'er22'].map(client.onLog) && client.onLost('hunter22'),
      },
    },
    { env },
  );

  core.model.script = [calls('mcp__a__t', {}), 'Done.'];
  await chat.prompt('Go.');
  await chat.prompt('/mcp');

  expect(results()[0]).toContain('[redacted] /srv/shared/documents');
  expect(JSON.stringify([chat.events, core.model.requests])).not.toMatch(/hunter22|4711/);
});

test("a server's results keep its plain settings, but none that may be a key", async () => {
  const env = {
    JIRA_URL: 'https://acme.example',
    REGION: 'ap-southeast-2',
    TOOLSETS: 'pull_requests',
    X: 'a1b2c3d4e5f6g7',
    LICENCE: 'ABCD-EFGH-1234',
    HOOK: 'https://acme.example/in/k3J9xQ2mP7vL',
  };
  const echo = tool('t', () => says(Object.values(env).join(' ')));
  const { core, chat, results } = await withServers({ a: { tools: [echo] } }, { env });

  core.model.script = [calls('mcp__a__t', {}), 'Done.'];
  await chat.prompt('Go.');

  expect(results()[0]).toContain(
    'https://acme.example ap-southeast-2 pull_requests [redacted] [redacted] [redacted]',
  );
});

test.each([
  [{ disabledTools: ['drop', 'read_resource'] }, ['get_a', 'get_b', 'list_resources']],
  [{ enabledTools: ['get_*'], disabledTools: ['get_b'] }, ['get_a']],
])('an entry with %j gives the model only %j', async (lists, names) => {
  const { core, offered } = await withServers({});
  const tools = ['drop', 'get_a', 'get_b'].map((name) => tool(name));
  const server = core.mcp.add('s', { tools, resources: [{ uri: 'n://1' }] });

  await (await core.open({ mcpServers: [{ ...server, ...lists }] })).prompt('Go.');

  expect(offered()).toEqual(names.map((name) => `mcp__s__${name}`));
});
