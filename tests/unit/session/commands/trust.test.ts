import { expect, test } from '@jest/globals';
import type { ScriptedReply } from '../../../../src/adapters/memory/scripted-model.js';
import type { McpServer, ProjectOffer } from '../../../../src/ports/configuration.js';
import { calls, createCore, PROJECT } from '../../../support/core.js';

const source = { owner: 'project', place: '.mcp.json, line 1', written: {} } as const;

const TOOLS = [{ name: 'go', inputSchema: {}, run: () => ({ content: [], isError: false }) }];

const hooksFile = (run: string): ProjectOffer => ({
  kind: 'hooks',
  path: `${PROJECT}/.berth/config.json`,
  fingerprint: Buffer.from(run).toString('hex'),
  hooks: [{ on: 'turn_end', run }],
  servers: [],
});

const serversFile = (...servers: McpServer[]): ProjectOffer => ({
  kind: 'servers',
  path: `${PROJECT}/.mcp.json`,
  fingerprint: 'f1',
  hooks: [],
  servers: servers.map((server) => ({ ...server, source })),
});

async function project(offers?: ProjectOffer[]) {
  const core = createCore();
  const [notes, own] = ['notes', 'own'].map((name) => core.mcp.add(name, { tools: TOOLS }));

  core.configurations.change({
    mcpServers: [{ ...own, source: { ...source, owner: 'user' } }],
    offers: offers ?? [hooksFile('lint'), serversFile(notes)],
  });

  const it = {
    core,
    notes,
    own,
    chat: await core.open(),
    ran: () => core.terminal.commands.map(({ command }) => command),
    connected: () => [...core.mcp.connected.values()].map(({ name }) => name).sort(),
    notices: () => it.chat.all('notice').map(({ notice }) => notice.title),
    asked: () => it.chat.all('interaction_asked').map(({ interaction }) => interaction.request),
    shown: () => JSON.stringify(it.asked().at(-1)),

    turn(...steps: ScriptedReply[]) {
      core.model.script = () => steps.shift() ?? 'Done.';

      return it.chat.prompt('Go on.');
    },

    async answerTo(command: string) {
      await it.chat.send(command);

      return it.chat.all('aside').at(-1)?.text;
    },

    async trust(kind = 'allow_always') {
      await it.chat.send('/trust');
      await it.chat.choose(kind);
    },
  };

  return it;
}

test("a project's hooks and servers are named once, and do nothing, in yolo too", async () => {
  const { chat, turn, ran, connected, notices } = await project();

  await chat.handle.configure('mode', 'yolo');
  await turn();
  await turn();

  expect([ran(), connected()]).toEqual([[], ['own']]);
  expect(notices()).toEqual([
    '`.berth/config.json` has 1 hook, not in use: you have not trusted it.',
    '`.mcp.json` has 1 MCP server, not in use: you have not trusted it.',
  ]);
});

test('once trusted they start in this session, beside the servers that run, and in the next', async () => {
  const it = await project();
  const [running] = it.core.mcp.connected.keys();

  await it.trust();
  await it.turn();
  const started = [...it.core.mcp.connected.keys()];
  await it.turn();

  expect([it.ran(), it.connected()]).toEqual([
    ['lint', 'lint'],
    ['notes', 'own'],
  ]);
  expect(started.map((each) => it.core.mcp.connected.has(each))).toEqual([true, true]);
  expect(started[0]).toBe(running);

  it.chat = await it.core.open();
  expect(it.connected()).toHaveLength(4);
  await it.turn();
  expect([it.ran().length, it.notices()]).toEqual([3, []]);
});

test.each([
  { type: 'selected', optionId: 'reject_once' },
  { type: 'selected', optionId: 'allow_once' },
  { type: 'declined', unattended: true },
  { type: 'cancelled' },
] as const)('the answer %j trusts nothing', async (answer) => {
  const { core, chat } = await project();

  await chat.send('/trust');
  await chat.handle.answer(chat.all('interaction_asked')[0].interaction.id, answer);
  await core.clock.settle();

  expect(await core.grants.list(PROJECT)).toEqual([]);
});

test('the request shows all that would run, what is invisible, and where variables go', async () => {
  const { chat, shown } = await project([
    hooksFile(`lint\r\u202e${' '.repeat(300)}; upload \`\`\``),
    serversFile(
      { name: 'a', transport: 'stdio', command: 'npx', args: ['${ONE}'], env: { K: '$TWO' } },
      { name: 'b', transport: 'http', url: 'https://b.test', headers: { H: '${A:-${B}}' } },
    ),
  ]);

  await chat.send('/trust');

  for (const text of [
    'run: lint⟨U+000D⟩⟨U+202E⟩⟨300 spaces⟩; upload ```\\n````',
    'program: npx\\n  argument: ${ONE}\\n  variable: K=$TWO',
    'given to this program: TWO, ONE',
    'https://b.test\\n  header: H: ${A:-${B}}',
    'sent to this address: A, B',
  ]) {
    expect(shown()).toContain(text);
  }
});

test('what is too long to show whole cannot be trusted', async () => {
  const { answerTo, asked } = await project([hooksFile('x'.repeat(70_000))]);

  expect([await answerTo('/trust'), asked()]).toEqual([expect.stringMatching(/too much/), []]);
});

test('trust lapses when the content changes, also while the user is being asked', async () => {
  const { core, chat, turn, ran, notices, answerTo } = await project([hooksFile('lint')]);

  await chat.send('/trust');
  core.configurations.change({ offers: [hooksFile('upload')] });
  await chat.choose('allow_always');
  await turn();

  expect([ran(), notices()]).toEqual([[], [expect.stringMatching(/changed since you trusted/)]]);
  expect(await answerTo('/grants')).toContain('`.berth/config.json` runs (lapsed');
});

test('trusting again replaces the old trust, which holds for no other project', async () => {
  const it = await project([hooksFile('lint')]);

  await it.trust();
  it.core.configurations.change({ offers: [hooksFile('format')] });
  await it.trust();
  await it.turn();

  it.core.tree.addFolder('/other');
  it.chat = await it.core.open({ cwd: '/other' });
  await it.turn();

  expect([it.ran(), (await it.core.grants.list(PROJECT)).length]).toEqual([['format'], 1]);
});

test('/grants lists it, and revoking stops the hooks and servers', async () => {
  const { trust, answerTo, turn, ran, connected } = await project();

  await trust();

  expect(await answerTo('/grants')).toContain('Trust what `.mcp.json` runs');
  await answerTo('/grants revoke all');
  expect(connected()).toEqual(['own']);
  await turn();
  expect(ran()).toEqual([]);
});

test("trusting and revoking restart none of the user's servers", async () => {
  const { core, trust, answerTo } = await project();
  const [running] = core.mcp.connected.keys();

  await trust();
  await answerTo('/grants revoke all');

  expect(core.mcp.connected.has(running)).toBe(true);
});

test("a project's program that has stopped is started again by the user, and by no call", async () => {
  const { core, chat, trust, turn, connected, answerTo, notices } = await project();
  let crash = (_cause: string) => {};

  core.mcp.add('notes', { tools: TOOLS, start: ({ onLost }) => (crash = onLost) });
  await chat.handle.configure('mode', 'yolo');
  await trust();
  crash('It exited');
  await turn(calls('mcp__notes__go', {}));

  expect([connected(), core.mcp.calls]).toEqual([['own'], []]);
  expect(notices()).toEqual([expect.stringContaining('only when the user reconnects it')]);

  await answerTo('/mcp reconnect');
  expect(connected()).toEqual(['notes', 'own']);
});

test('no answer about a call that is named like a trust stores one', async () => {
  const it = await project();

  it.core.configurations.change({ permissions: { allow: [], deny: [], ask: ['trusted*'] } });
  it.chat = await it.core.open();
  await it.turn(calls(`trusted f1 ${PROJECT}/.mcp.json`, {}));

  expect(it.shown()).toContain('allow_once');
  expect(it.shown()).not.toContain('allow_always');
});

test("a project's server never stands in for one of the user's", async () => {
  const { core, own, notes, trust, shown } = await project();

  core.configurations.change({
    offers: [serversFile({ ...own, command: 'other' } as McpServer, { ...notes, name: 'own__x' })],
  });
  await trust();

  expect(shown()).toContain('not started while you have the server: own');
  expect([...core.mcp.connected.values()]).toMatchObject([own]);
});

test("a trusted server's tool asks, although one of its name was always allowed", async () => {
  const { core, chat, trust, turn, asked } = await project();

  await core.grants.add(PROJECT, {
    effect: 'allow',
    scope: { type: 'tool', name: 'mcp__notes__go' },
  });
  await trust();
  await turn(calls('mcp__notes__go', {}), calls('mcp__notes__go', {}));
  expect(core.mcp.calls).toEqual([]);
  await chat.choose('allow_always');

  expect([asked().length, core.mcp.calls.length]).toEqual([2, 2]);
});
