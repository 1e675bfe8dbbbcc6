import { Readable } from 'node:stream';
import type { ElicitationSchema } from '@agentclientprotocol/sdk/unstable';
import { expect, test } from '@jest/globals';
import { canFill, Form } from '../../src/client/ask/form.js';
import { LineAsker, LineReader } from '../../src/client/chat/line-console.js';

const { signal } = new AbortController();

async function fill(schema: ElicitationSchema, lines: string[], isOpen = false) {
  const shown: string[] = [];
  const reader = new LineReader(Readable.from(lines.map((line) => `${line}\n`)));
  const asker = new LineAsker(reader, { print: (rows) => shown.push(...rows) });
  const content = await new Form(asker, signal, isOpen).fill(schema);

  return { content, shown, left: await reader.next(signal) };
}

test('asks every kind of field, again until the answer is valid', async () => {
  const properties = {
    colour: { type: 'string', oneOf: [{ const: 'r', title: 'Red' }] },
    sides: { type: 'array', minItems: 2, items: { type: 'string', enum: ['a', 'b', 'c'] } },
    age: { type: 'integer', minimum: 0 },
    mail: { type: 'string', format: 'email' },
    sure: { type: 'boolean' },
    name: { type: 'string', default: 'Ada' },
  };
  const lines = ['red', '1', '1, 3', '', '1.5', '-1', '7', 'x', 'a@b.test', '2', ''];

  const { content, shown } = await fill({ properties, required: Object.keys(properties) }, lines);

  expect(content).toEqual({
    colour: 'r',
    sides: ['a', 'c'],
    age: 7,
    mail: 'a@b.test',
    sure: false,
    name: 'Ada',
  });
  expect(shown).toEqual(
    expect.arrayContaining(['sides (choose at least 2)', 'Enter a whole number.']),
  );
});

test('asks again for an answer that does not match its pattern', async () => {
  const properties = { code: { type: 'string', pattern: '^[a-z]+$' } };

  const { content, shown } = await fill({ properties }, ['A1', 'abc']);

  expect(content).toEqual({ code: 'abc' });
  expect(shown).toContain('It must match ^[a-z]+$');
});

test.each([
  ['backtracks without end', '^(\\w+\\s?)*$'],
  ['is in another dialect', '(?P<name>a)'],
])('leaves a pattern that %s for the agent to check', async (_name, pattern) => {
  const answer = `${'a'.repeat(60)}!`;

  const { content } = await fill({ properties: { name: { type: 'string', pattern } } }, [answer]);

  expect(content).toEqual({ name: answer });
});

test("an open form takes the user's own words, also beside other choices", async () => {
  const properties = {
    one: { type: 'string', enum: ['a'] },
    many: { type: 'array', items: { type: 'string', enum: ['a', 'b'] } },
  };
  const lines = ['2', ' ', 'mine', '2 3', 'more'];

  const { content } = await fill({ properties, required: ['one', 'many'] }, lines, true);

  expect(content).toEqual({ one: 'mine', many: ['b', 'more'] });
});

test('leaves out optional fields that are skipped', async () => {
  const properties = { note: { type: 'string' }, sure: { type: 'boolean' }, odd: { type: '_map' } };

  expect((await fill({ properties }, ['', 'skip'])).content).toEqual({});
});

test('takes a line that is no answer for backing out, and keeps it', async () => {
  const result = await fill({ properties: { sure: { type: 'boolean' } } }, ['next prompt']);

  expect(result).toMatchObject({ content: undefined, left: 'next prompt' });
});

test('never answers a required field of an unknown kind for the user', () => {
  expect(canFill({ properties: { odd: { type: '_map' } }, required: ['odd'] })).toBe(false);
});
