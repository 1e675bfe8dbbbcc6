import { describe, expect, test } from '@jest/globals';
import { Deferred } from '../../../../src/domain/base/async.js';
import type { McpListener, McpPromptMessage } from '../../../../src/ports/mcp.js';
import { calls } from '../../../support/core.js';
import type { MemoryMcpServer } from '../../../support/memory-mcp.js';
import { forever, tool, withServers } from './fixture.js';

type Fixture = Awaited<ReturnType<typeof withServers>>;

const user = (text: string): McpPromptMessage => ({
  role: 'user',
  content: { type: 'text', text },
});
const sent = ({ core }: Fixture) => JSON.stringify(core.model.requests.at(-1)?.messages);
const announced = ({ chat }: Fixture) =>
  chat
    .all('commands_changed')
    .at(-1)
    ?.commands.filter(({ name }) => name.includes(':'));

const review = {
  name: 'review code',
  description: 'Reviews a file',
  arguments: [{ name: 'file', description: 'What to review', required: true }, { name: 'focus' }],
  get: ({ file, focus }: Record<string, string>) => [user(`<${file}|${focus}>`)],
};

describe('a prompt', () => {
  const giving = (get: () => McpPromptMessage[] | Promise<never>, env = {}) =>
    withServers({ s: { tools: [], prompts: [{ name: 'p', arguments: [], get }] } }, { env });

  test('is announced as a command, and again when the list changes', async () => {
    let client!: McpListener;
    const server: MemoryMcpServer = {
      tools: [],
      prompts: [review],
      start: (given) => (client = given),
    };
    const fixture = await withServers({ s: server });

    expect(announced(fixture)).toEqual([
      { name: 's:review-code', description: 'Reviews a file', hint: '<file> [focus]' },
    ]);

    server.prompts = [];
    client.onPromptsChanged?.();
    await fixture.core.clock.settle();
    expect(announced(fixture)).toEqual([]);
  });

  test.each([
    ['a.ts', '<a.ts|undefined>'],
    ["a.ts what's  x=1 for", "<a.ts|what's  x=1 for>"],
    ['"my file" speed', '<my file|speed>'],
    ['focus=“a b” my file', '<my file|a b>'],
  ])('takes the arguments %s', async (args, text) => {
    const fixture = await withServers({ s: { tools: [], prompts: [review] } });

    await fixture.chat.prompt(`/s:review-code ${args}`);
    expect(sent(fixture)).toContain(text);
  });

  test("also goes by its own name, unless that is one of Berth's", async () => {
    const fixture = await withServers({
      s: { tools: [], prompts: [review, { ...review, name: 'help' }] },
    });

    await fixture.chat.prompt('/help');
    await fixture.chat.prompt('/review-code a.ts');

    expect(fixture.chat.all('aside')[0].text).toContain('/s:help');
    expect(sent(fixture)).toContain('<a.ts|');
  });

  test('explains a missing argument', async () => {
    const { chat } = await withServers({ s: { tools: [], prompts: [review] } });

    await expect(chat.send('/s:review-code focus=x')).rejects.toThrow(
      /needs file \(What to review\)/,
    );
  });

  test('waits for its server to start', async () => {
    const up = new Deferred();
    const fixture = await withServers({
      s: { tools: [], prompts: [review], start: () => up.promise },
    });
    const answered = fixture.chat.prompt('/s:review-code a.ts');

    await fixture.core.clock.advance(20_000);
    up.resolve();
    await answered;
    expect(sent(fixture)).toContain('<a.ts|');
  });

  test('gives its dialogue and resources, masked, and then what else was typed', async () => {
    const resource = { uri: 'n://a', text: 'The key is made-up-token' };
    const fixture = await giving(
      () => [user('Look.'), { role: 'assistant', content: { type: 'resource', resource } }],
      { TOKEN: 'made-up-token' },
    );

    await fixture.chat.prompt('/s:p be brief');
    expect(sent(fixture)).toMatch(/Look\..*\[Assistant\].*n:\/\/a.*key is \[redacted\].*be brief/);
  });

  test('gives its images', async () => {
    const data =
      'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
    const image = { type: 'image', mimeType: 'image/png', data };
    const { chat, core } = await giving(() => [user('Look.'), { role: 'user', content: image }]);

    await chat.prompt('/s:p');
    expect(core.model.requests[0].messages.at(-1)).toMatchObject({
      content: expect.arrayContaining([image]),
    });
  });

  test('that never comes fails at the deadline', async () => {
    const { core, chat } = await giving(forever);
    const failed = expect(chat.send('/s:p')).rejects.toThrow(/within 120 s/);

    await core.clock.advance(120_000);
    await failed;
  });
});

describe('resources', () => {
  const resources = [
    { uri: 'n://{id}', isTemplate: true },
    {
      uri: 'n://a',
      name: 'Notes',
      mimeType: 'text/plain',
      blob: Buffer.from('grün').toString('base64'),
    },
    { uri: 'n://b', mimeType: 'application/zip', blob: 'AAAA' },
  ];

  test('bring tools only to the servers that have some, beside any of the same name', async () => {
    const { chat, offered } = await withServers({
      a: { tools: [tool('read_resource')], resources },
      b: { tools: [] },
    });

    await chat.prompt('Go.');
    expect(offered()).toEqual([
      'mcp__a__read_resource',
      'mcp__a__list_resources',
      'mcp__a__mcp_read_resource',
    ]);
  });

  test('are listed page by page, and read', async () => {
    const { core, chat, results } = await withServers({ s: { tools: [], resources } });

    core.model.script = [
      calls('mcp__s__list_resources', {}),
      calls('mcp__s__list_resources', { cursor: '2' }),
      calls('mcp__s__read_resource', { uri: 'n://a' }),
      calls('mcp__s__read_resource', { uri: 'n://b' }),
      'Done.',
    ];
    await chat.prompt('Go.');

    expect(results()).toEqual([
      expect.stringMatching(/Template: n:\/\/\{id\}.*n:\/\/a \(Notes; text\/plain\).*cursor: 2/),
      expect.stringContaining('n://b'),
      expect.stringContaining('grün'),
      expect.stringContaining('binary'),
    ]);
  });

  test('are read only with permission', async () => {
    const { core, chat, results } = await withServers(
      { s: { tools: [], resources } },
      { mode: 'default' },
    );

    core.model.script = [calls('mcp__s__read_resource', { uri: 'n://a' }), 'Done.'];
    await chat.send('Go.');
    await chat.choose('reject_once');

    expect(results()).toEqual([expect.stringMatching(/^failed/)]);
  });

  test('are counted by /mcp, as prompts are', async () => {
    const { chat } = await withServers({ s: { tools: [], prompts: [review], resources } });

    await chat.prompt('/mcp');
    expect(chat.all('aside')[0].text).toContain('connected, 1 prompt, over 2 resources, 0 tools');
  });
});
