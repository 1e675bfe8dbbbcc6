import { expect, test } from '@jest/globals';
import * as z from 'zod';
import { Deferred } from '../../src/domain/base/async.js';
import { calling, embed, eventsOf } from './bench.js';

const Verdict = z.object({ ok: z.boolean() });
const SCHEMA = { type: 'object', properties: { ok: { type: 'boolean' } }, required: ['ok'] };

test.each([
  '{"ok": true}',
  '```json\n{"ok": true}\n```',
  'Here it is:\n\n```\n{"ok": true}\n```\nAnything else?',
  'My verdict: {"ok": true}',
  '```json {"ok": true}```',
  'I looked. {"ok": true}',
  'Bug:\n```js\nadd(a[0], {})\n```\n{"ok": true}',
  'See: [a.js](a.js), as in [1].\n[x] read\n\n{"ok": true, "why": "a ] b"}\n\nSee [2].',
])('the value is found in %j', async (reply) => {
  const session = await embed([calling('read_file', { path: 'a.txt' }), reply]).open();
  const { output } = await session.prompt('Judge', { output: Verdict });

  expect(output.ok).toBe(true);
});

test.each([
  'It says:\n```json\n{"ok": true}\n```\nMy verdict:\n{"ok": false}',
  'It says:\n```json\n{"ok": true}\n```\nMy verdict:\n{"ok": false,}',
  'It says:\n```json\n{"ok": true}\n```\nI say {"ok": false} to that.',
  '```json\n{"ok": false}\n```\nIt wanted:\n```json\n{"ok": true}\n```',
  'It says:\n```json\n{"ok": true}\n```\nMy verdict: {ok: false}',
  'I cannot say {"ok": true} here.',
])('what %j only quotes is not taken for its value', async (reply) => {
  const session = await embed([reply, '{"ok": false}']).open();

  expect((await session.prompt('Judge', { output: Verdict })).output).toEqual({ ok: false });
});

test.each(['approve', '`approve`', '**approve**'])('%s is a choice of an enum', async (reply) => {
  const session = await embed([reply]).open();
  const output = z.enum(['approve', 'reject']);

  expect((await session.prompt('Judge', { output })).output).toBe('approve');
});

test.each([
  ['waited', 'input_queued', {}],
  ['had asked a question', 'interaction_requested', {}],
  ['had asked a question, with snapshots', 'interaction_requested', { snapshotBytes: 1 }],
])('a prompt that %s keeps its schema in the next process', async (_name, last, limits) => {
  const asked = new Deferred();
  const first = embed([calling('write_file', { path: 'b.txt', content: 'x' })], { limits });
  const session = await first.open({
    onPermission: () => (asked.resolve(), new Promise(() => {})),
  });

  session.prompt('Judge', { output: Verdict }).catch(() => undefined);
  await asked.promise;

  // The records as a crash would leave them.
  const { berth, open, ports } = embed(['Fine by me.', '{"ok": true}', 'Plain.']);
  const { events } = await first.ports.store.read(session.id);
  const kept = events.slice(0, events.findIndex(({ type }) => type === last) + 1);

  await (await ports.store.create(session.id, kept)).close();

  const resumed = await open({ sessionId: session.id, onPermission: () => true });
  const end = async () =>
    (await eventsOf(berth.history(session.id))).find(({ type }) => type === 'done');
  while (!(await end())) await new Promise((resolve) => setImmediate(resolve));

  expect(await end()).toMatchObject({ output: { ok: true } });
  expect((await resumed.prompt('And?')).text).toBe('Plain.');
});

test.each([
  ['zod', Verdict],
  ['JSON Schema', SCHEMA],
])('a model is told what does not fit a schema of %s, and answers again', async (_kind, output) => {
  const { open, model } = embed(['Fine by me.', '{"ok": "yes"}', '{"ok": false}']);
  const events = await eventsOf((await open()).prompt('Judge', { output }));

  expect(events.at(-1)).toMatchObject({ type: 'done', output: { ok: false } });
  expect(JSON.stringify(model.requests[2].messages.at(-1))).toMatch(/\/ok.*boolean/);
});

test("zod's refinements, also asynchronous ones, and its transforms hold", async () => {
  const output = z
    .string()
    .refine((text) => Promise.resolve(text !== 'no'))
    .transform((text) => text.length);
  const session = await embed(['"no"', '"four"']).open();

  expect((await session.prompt('Say', { output })).output).toBe(4);
});

test.each([
  [2, { output: { ok: true } }],
  [3, { code: 'no_output' }],
])('with outputRetries at 2, %d misses give %j', async (misses, end) => {
  const replies = [...Array.from({ length: misses }, (_, index) => `${index}`), '{"ok":true}'];
  const session = await embed(replies, { limits: { outputRetries: 2 } }).open();

  expect(
    await session.prompt('Judge', { output: SCHEMA }).catch((error: unknown) => error),
  ).toMatchObject(end);
});

test.each(['length', 'refusal'] as const)('a reply that ends by %s is no value', async (stop) => {
  const session = await embed(() => [{ text: '{"ok":true}' }, { stop }]).open();

  await expect(session.prompt('Judge', { output: Verdict })).rejects.toMatchObject({
    code: 'no_output',
  });
});

test('a cancelled turn fails, as it has no value', async () => {
  const controller = new AbortController();
  const session = await embed([[{ text: '{' }, { hang: true }]]).open({
    onEvent: () => controller.abort(),
  });
  const turn = session.prompt('Judge', { output: Verdict, signal: controller.signal });

  await expect(turn).rejects.toMatchObject({ code: 'cancelled' });
});

test('a value that looks like a call is still the value', async () => {
  const value = { name: 'read_file', arguments: { path: 'a.txt' } };
  const session = await embed([JSON.stringify(value)]).open();

  expect((await session.prompt('Say', { output: { type: 'object' } })).output).toEqual(value);
});

test('a schema and a budget only extend the requests, and bind no later prompt', async () => {
  const { open, model } = embed(['One.', 'No.', '{"ok":true}', 'Three.']);
  const session = await open();

  await session.prompt('One');
  await session.prompt('Two', { output: Verdict, budget: { tokens: 1e6 } });

  expect(await session.prompt('Three')).toEqual({ stopReason: 'end_turn', text: 'Three.' });

  for (const [index, later] of model.requests.slice(1).entries()) {
    const earlier = model.requests[index];

    expect({ ...later, messages: later.messages.slice(0, earlier.messages.length) }).toEqual(
      earlier,
    );
  }
});

test('a turn that is steered still ends with the value, but takes no second schema', async () => {
  const [begun, gate] = [new Deferred(), new Deferred()];
  const first = [{ text: '{"ok":' }, { wait: gate.promise }, { text: 'true}' }];
  const { berth, open } = embed([first, 'Right.', '{"ok":false}']);
  const session = await open({ onEvent: () => begun.resolve() });
  const turn = session.prompt('Judge', { output: Verdict });

  await begun.promise;

  const steering = session.prompt('Be strict');

  await expect(session.prompt('Count', { output: z.number() })).rejects.toMatchObject({
    code: 'session_busy',
  });
  gate.resolve();

  expect((await turn).output).toEqual({ ok: false });
  expect(await steering).not.toHaveProperty('output');
  expect(
    (await eventsOf(berth.history(session.id))).filter((event) => 'output' in event),
  ).toHaveLength(1);
});

test.each([
  ['Go', { type: 'objekt' }, /cannot be used.*type/],
  ['Go', { type: 'object', requierd: ['a'] }, /"requierd" is unknown/],
  ['Go', { $ref: 'other.json' }, /other\.json/],
  ['Go', { $ref: '#' }, /refers to itself/],
  ['Go', z.date(), /cannot be shown to a model/],
  ['Go', 'object', /output must be a JSON Schema/],
  ['/status', Verdict, /gives no value/],
  ['!ls', Verdict, /gives no value/],
])('%s is refused before any request with the schema of case %#', async (text, output, cause) => {
  const { open, model } = embed();

  await expect((await open()).prompt(text, { output: output as never })).rejects.toThrow(cause);
  expect(model.requests).toEqual([]);
});

test.each([
  [{ type: 'array', uniqueItems: true }, '[1,1]', '[1,2]'],
  [{ if: { required: ['a'] }, then: { required: ['b'] } }, '{"a":1}', '{"a":1,"b":2}'],
  [{ $defs: { n: { type: 'integer', format: 'uint32' } }, $ref: '#/$defs/n' }, '1.5', '0'],
  [{ $schema: 'http://json-schema.org/draft-07/schema#', items: [{ const: 1 }] }, '[2]', '[1]'],
  [{ items: [{ type: 'integer' }] }, '["1"]', '[1]'],
  [{ properties: { additionalItems: { prefixItems: [false] } } }, '{"additionalItems":[1]}', '{}'],
  [{ format: 'email' }, '"ann"', '"ann=a/b@localhost"'],
  [{ type: ['string', 'null'], format: 'date' }, '"2024-02-30"', 'null'],
])('%j refuses %s and takes %s', async (output, wrong, right) => {
  const session = await embed([wrong, right]).open();

  expect((await session.prompt('Say', { output })).output).toEqual(JSON.parse(right));
});
