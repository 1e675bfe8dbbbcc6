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
])('the value is found in %j', async (reply) => {
  const session = await embed([calling('read_file', { path: 'a.txt' }), reply]).open();
  const { output } = await session.prompt('Judge', { output: Verdict });

  expect(output.ok).toBe(true);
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
  const session = await embed([first, 'Right.', '{"ok":false}']).open({
    onEvent: () => begun.resolve(),
  });
  const turn = session.prompt('Judge', { output: Verdict });

  await begun.promise;

  const steering = session.prompt('Be strict');

  await expect(session.prompt('Count', { output: z.number() })).rejects.toMatchObject({
    code: 'session_busy',
  });
  gate.resolve();

  expect((await turn).output).toEqual({ ok: false });
  expect(await steering).not.toHaveProperty('output');
});

test.each([
  ['Go', { type: 'objekt' }, /cannot be used.*type/],
  ['Go', { type: 'object', requierd: ['a'] }, /"requierd" is unknown/],
  ['Go', { $ref: 'other.json' }, /other\.json/],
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
  [{ type: ['string', 'null'], format: 'date' }, '"2024-02-30"', 'null'],
])('%j refuses %s and takes %s', async (output, wrong, right) => {
  const session = await embed([wrong, right]).open();

  expect((await session.prompt('Say', { output })).output).toEqual(JSON.parse(right));
});
