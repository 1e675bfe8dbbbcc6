import { expect, test } from '@jest/globals';
import type { McpCall } from '../../../../src/ports/mcp.js';
import { calls } from '../../../support/core.js';
import type { MemoryMcpTool } from '../../../support/memory-mcp.js';
import { forever, says, tool, withServers } from './fixture.js';

const FORM = {
  message: 'Which?',
  requestedSchema: {
    type: 'object',
    properties: {
      size: { type: 'string', oneOf: [{ const: 's', title: 'Small' }] },
      tags: { type: 'array', items: { enum: ['a'] } },
      note: { type: 'string', title: 'Note' },
    },
    required: ['size'],
  },
};

const asking =
  (params: object): MemoryMcpTool['run'] =>
  async (_call, client, signal) =>
    says(`reply ${(await client.onElicitation(params, signal)).action}`);

async function calling(run: MemoryMcpTool['run'], options: Parameters<typeof withServers>[1] = {}) {
  const fixture = await withServers({ s: { tools: [tool('t', run), tool('other')] } }, options);

  fixture.core.model.script = [calls('mcp__s__t', { id: 7 }), 'Done.'];

  return { ...fixture, input: await fixture.chat.send('Go.') };
}

test('a call is shown with its arguments and waits for permission', async () => {
  const { core, chat } = await calling(() => says('ok'), { mode: 'default' });

  expect(chat.all('interaction_asked')[0].interaction).toMatchObject({
    card: { title: 's: t' },
    request: { preview: [{ text: '{\n  "id": 7\n}' }] },
  });
  expect(core.mcp.calls).toEqual([]);

  await core.clock.advance(600_000);
  await chat.choose('allow_once');
  expect(core.mcp.calls).toMatchObject([{ tool: 't', arguments: { id: 7 } }]);
});

test('an id that is too long for a number keeps its digits', async () => {
  const { core, chat } = await withServers({ s: { tools: [tool('t')] } });
  const written = '{"id":1234567890123456789,"ns":1700000000000000000,"q":"a,1234567890123456789"}';

  core.model.script = [calls('mcp__s__t', written), 'Done.'];
  await chat.prompt('Go.');

  expect(core.mcp.calls[0]?.arguments).toEqual({
    id: '1234567890123456789',
    ns: 1.7e18,
    q: 'a,1234567890123456789',
  });
});

test('an SVG that comes as base64 is given as its text', async () => {
  const resource = { uri: 'x:a', mimeType: 'image/svg+xml', blob: btoa('<svg/>') };
  const { results } = await calling(() => ({ content: [{ type: 'resource', resource }] }));

  expect(results()).toEqual([expect.stringContaining('<svg/>')]);
});

test('plan mode refuses it', async () => {
  const { core, results } = await calling(() => says('ok'), { mode: 'plan' });

  expect([core.mcp.calls, results()]).toEqual([[], [expect.stringMatching(/^failed.*Plan mode/)]]);
});

test('a silent call fails at its deadline, is cancelled at the server and is not repeated', async () => {
  const signals: AbortSignal[] = [];
  const { core, results } = await calling(
    (_call, _client, signal) => (signals.push(signal), forever()),
  );

  await core.clock.advance(120_000);

  expect(results()).toEqual([expect.stringMatching(/^failed.*within 120 s/)]);
  expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
});

test('progress shows on the card and extends the deadline, up to a limit', async () => {
  let call!: McpCall;
  const { core, chat, results } = await calling((given) => ((call = given), forever()), {
    limits: { mcpLongestCallSeconds: 250 },
  });

  for (const progress of [1, 2]) {
    await core.clock.advance(100_000);
    call.onProgress({ progress, total: 9, message: 'Indexing' });
  }

  await core.clock.advance(50_000);

  expect(chat.all('tool_progress').at(-1)?.progress.display).toEqual([
    { type: 'text', text: 'Indexing (2 of 9)' },
  ]);
  expect(results()).toEqual([expect.stringContaining('within 250 s')]);
});

test('cancel ends a call at once', async () => {
  const { core, chat, input } = await calling(forever);

  await chat.cancel();

  expect([chat.outcomeOf(input), core.clock.pendingTimers]).toEqual(['cancelled', 0]);
});

test('a crash fails the call with its cause, and only a new call starts the server again', async () => {
  const { core, chat, results } = await calling((_call, client) => {
    client.onLog('out of cheese\n');
    client.onLost('It exited with code 3');

    return forever();
  });

  expect(core.mcp.connected.size).toBe(0);

  core.model.script = [calls('mcp__s__other', {}), 'Done.'];
  await chat.prompt('Go on.');

  expect(results()).toEqual([
    expect.stringMatching(/^failed.*code 3.*cheese/),
    expect.stringMatching(/^completed/),
  ]);
  expect(core.mcp.calls.map((call) => call.tool)).toEqual(['t', 'other']);
});

test('a form is put to the user, who may take longer than the deadline', async () => {
  const { core, chat, results } = await calling(asking(FORM));
  const { id, request } = chat.all('interaction_asked')[0].interaction;

  await core.clock.advance(2 * 3600_000);
  await chat.handle.answer(id, { type: 'answered', values: { size: 's' } });
  await core.clock.settle();

  expect(request).toMatchObject({
    origin: 'mcp',
    message: 'The MCP server "s" asks: Which?',
    fields: [
      { key: 'size', type: 'choice', required: true, options: [{ value: 's', label: 'Small' }] },
      { key: 'tags', type: 'choices', required: false },
      { key: 'note', type: 'string', title: 'Note' },
    ],
  });
  expect(results()).toEqual([expect.stringContaining('reply accept')]);
});

test.each([
  { ...FORM, mode: 'url', url: 'https://a.test/' },
  { message: 'Nested', requestedSchema: { properties: { a: { type: 'object' } } } },
  { message: 'List', requestedSchema: { properties: { a: { type: 'array' } } } },
])('what cannot be shown is declined: $message', async (params) => {
  const { chat, results } = await calling(asking(params));

  expect([chat.all('interaction_asked'), results()]).toEqual([
    [],
    [expect.stringContaining('reply decline')],
  ]);
});

test('a question is withdrawn when its call ends', async () => {
  let finish!: () => void;

  const { core, chat } = await calling((_call, client, signal) => {
    void client.onElicitation(FORM, signal);

    return new Promise((resolve) => (finish = () => resolve(says('gave up'))));
  });

  finish();
  await core.clock.settle();

  expect(chat.all('interaction_settled')).toMatchObject([{ answer: { type: 'cancelled' } }]);
});

test('a call that breaks a pattern which the model is not shown never reaches the server', async () => {
  const received: unknown[] = [];
  const inputSchema = { properties: { key: { type: 'string', pattern: '^(?!null$)' } } };
  const open = tool('open', (call) => (received.push(call.arguments), says('ok')));
  const { core, chat, results } = await withServers({ a: { tools: [{ ...open, inputSchema }] } });

  await import('re2js');
  core.model.script = [
    calls('mcp__a__open', { key: 'null' }),
    calls('mcp__a__open', { key: 'k1' }),
    'Done.',
  ];
  await chat.prompt('Open it.');

  expect(JSON.stringify(core.model.requests[0].tools)).not.toContain('(?!');
  expect(results()[0]).toMatch(/^failed.*Nothing was run: key .*wants pattern/);
  expect(received).toEqual([{ key: 'k1' }]);
});

test("a field that is left empty gets the server's default, if that fits it", async () => {
  const properties = {
    name: { type: 'string', default: 'Ada' },
    age: { type: 'integer', default: 30 },
    size: { type: 'string', enum: ['small'], default: 'huge' },
  };
  let reply: unknown;

  const { core, chat } = await calling(async (_call, client, signal) => {
    reply = await client.onElicitation(
      { message: 'Who?', requestedSchema: { properties } },
      signal,
    );

    return says('ok');
  });

  const { id } = chat.all('interaction_asked')[0].interaction;

  await chat.handle.answer(id, { type: 'answered', values: { age: 0 } });
  await core.clock.settle();

  expect(reply).toEqual({ action: 'accept', content: { name: 'Ada', age: 0 } });
});
